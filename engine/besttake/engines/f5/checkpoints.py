"""The published checkpoints, with the facts about each that its tensors do not reveal."""

from dataclasses import dataclass
from typing import Literal

from besttake.models.licences import APACHE_2, MIT, Licence
from besttake.models.weights import Pretrained

Version = Literal["v0", "v1"]


@dataclass(frozen=True)
class Checkpoint:
    source: str
    """A hub name or a folder."""
    weights: str
    vocab: str = "vocab.txt"
    version: Version = "v1"
    """Both versions have the same tensors, so the wrong one loads without complaint and speaks badly."""
    pinyin: bool = True
    """Whether its text goes through F5's pinyin step, which also puts spaces inside accented words."""
    ema: bool = True
    """Whether to take the averaged weights from a file that holds the live ones too."""
    languages: tuple[str, ...] = ()
    lowercase: bool = False
    """Whether it was trained on lower case alone. Its vocabulary lists capitals all the same."""
    kana: bool = False
    """Whether it was trained on Japanese with hiragana in the place of kanji."""

    @property
    def respelling(self) -> dict[str, bool]:
        """Those of these two that are set, so that other checkpoints' keys are without them."""
        return {name: True for name in ("lowercase", "kana") if getattr(self, name)}


# A language's default is the first row that lists it.
PUBLISHED = (
    Checkpoint(
        "SWivid/F5-TTS",
        "F5TTS_v1_Base/model_1250000.safetensors",
        "F5TTS_v1_Base/vocab.txt",
        languages=("en", "zh"),
    ),
    Checkpoint(
        "SWivid/F5-TTS",
        "F5TTS_Base/model_1200000.safetensors",
        "F5TTS_Base/vocab.txt",
        version="v0",
        languages=("en", "zh"),
    ),
    Checkpoint("silma-ai/silma-tts", "model.pt", pinyin=False, ema=False, languages=("ar", "en")),
    Checkpoint("hvoss-techfak/F5-TTS-German", "model_f5tts_german.pt", version="v0", languages=("de",)),
    Checkpoint(
        "jpgallegoar/F5-Spanish", "model_1200000.safetensors", version="v0", languages=("es",), lowercase=True
    ),
    Checkpoint(
        "AsmoKoskinen/F5-TTS_Finnish_Model",
        "model_common_voice_fi_vox_populi_fi_20241206.safetensors",
        version="v0",
        languages=("fi",),
    ),
    Checkpoint(
        "AsmoKoskinen/F5-TTS_Finnish_Model",
        "model_commonvoice_fi_librivox_fi_vox_populi_fi_20250323/model_last_20250323.safetensors",
        "model_commonvoice_fi_librivox_fi_vox_populi_fi_20250323/vocab.txt",
        languages=("fi",),
    ),
    Checkpoint(
        "RASPIAUDIO/F5-French-MixedSpeakers-reduced", "model_last_reduced.pt", version="v0", languages=("fr",)
    ),
    Checkpoint("SPRINGLab/F5-Hindi-24KHz", "model_2500000.safetensors", version="v0", languages=("hi",)),
    Checkpoint("alien79/F5-TTS-italian", "model_159600.safetensors", version="v0", languages=("it",)),
    Checkpoint(
        "Jmica/F5TTS",
        "JA_21999120/model_21999120.pt",
        "JA_21999120/vocab_japanese.txt",
        version="v0",
        pinyin=False,  # The step would give kanji their Mandarin readings.
        languages=("ja",),
        kana=True,
    ),
    Checkpoint("RaivisDejus/F5-TTS-Latvian", "model.safetensors", version="v0", languages=("lv",)),
    # It was made with F5's fine-tuning app, which put all text in lower case until June 2025.
    Checkpoint(
        "hotstone228/F5-TTS-Russian",
        "model_last.safetensors",
        version="v0",
        languages=("ru",),
        lowercase=True,
    ),
    Checkpoint(
        "ai4bharat/IndicF5",
        "model.safetensors",
        "checkpoints/vocab.txt",
        version="v0",
        languages=("as", "bn", "gu", "hi", "kn", "ml", "mr", "or", "pa", "ta", "te"),
    ),
)
LANGUAGES = tuple(sorted({code for row in PUBLISHED for code in row.languages}))

VOCODER = "charactr/vocos-mel-24khz"
VOCODER_CONFIG = "config.yaml"
VOCODER_WEIGHTS = "pytorch_model.bin"
VOCODER_FILES = (VOCODER_CONFIG, VOCODER_WEIGHTS)

_NON_COMMERCIAL = Licence("CC-BY-NC-4.0", "non-commercial")
_ON_A_NON_COMMERCIAL_BASE = Licence("CC0-1.0 on a CC-BY-NC-4.0 base", "non-commercial")
PRETRAINED = (
    Pretrained(
        "SWivid/F5-TTS",
        _NON_COMMERCIAL,
        "84e5a410d9cead4de2f847e7c9369a6440bdfaca",
        {PUBLISHED[0].weights: 1_348_435_761},
        parameters=337e6,
    ),
    Pretrained("silma-ai/silma-tts", APACHE_2),
    Pretrained("hvoss-techfak/F5-TTS-German", _NON_COMMERCIAL),
    Pretrained(
        "jpgallegoar/F5-Spanish", _ON_A_NON_COMMERCIAL_BASE, "4765c14ffd01075479c2fde8615831acc0adca9a"
    ),
    Pretrained("AsmoKoskinen/F5-TTS_Finnish_Model", _NON_COMMERCIAL),
    Pretrained("RASPIAUDIO/F5-French-MixedSpeakers-reduced", _NON_COMMERCIAL),
    Pretrained("SPRINGLab/F5-Hindi-24KHz", Licence("CC-BY-4.0", "commercial")),
    Pretrained("alien79/F5-TTS-italian", _NON_COMMERCIAL),
    Pretrained("Jmica/F5TTS", _NON_COMMERCIAL),
    Pretrained("RaivisDejus/F5-TTS-Latvian", _ON_A_NON_COMMERCIAL_BASE),
    Pretrained(
        "hotstone228/F5-TTS-Russian",
        Licence("CC-BY-NC-SA-4.0", "non-commercial"),
        "4b9fcb51e68b0b7e96dbc8c9df3d80b4a835b914",
    ),
    Pretrained("ai4bharat/IndicF5"),
    Pretrained(VOCODER, MIT, "0feb3fdd929bcd6649e0e7c5a688cf7dd012ef21", {VOCODER_WEIGHTS: 54_365_991}),
)
