"""Judges with random weights, written without a network, and the libraries' own results to hold them to."""

import string
import warnings
from collections.abc import Callable, Sequence
from itertools import islice, product
from pathlib import Path

import numpy as np
import torch

from besttake.audio.sound import Audio
from tests.support.tiny_models import seeded, write_ecapa

FULL_ECAPA = {"[16, 16, 16, 16, 48], attention_channels: 8, se_channels: 8": "[1024, 1024, 1024, 1024, 3072]"}
WHISPER_SIZES = {
    "tiny": {"width": 32, "heads": 2, "layers": (2, 2), "bands": 80, "text_tokens": 1000},
    "full": {"width": 1280, "heads": 20, "layers": (32, 4), "bands": 128, "text_tokens": 50_257},
    "large-v3": {"width": 1280, "heads": 20, "layers": (32, 32), "bands": 128, "text_tokens": 50_257},
}
"""The layers are the encoder's and the decoder's. The full size is large-v3-turbo's."""
WHISPER_TOKENS = 40
"""How many a random Whisper writes before it stops."""
_PROMPT_TOKENS = 4
_TIMESTAMPS = 1501
_TASK_TOKENS = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")


def bursts(seconds: float, seed: int = 0, rate: int = 16_000) -> Audio:
    """Noise that swells and fades, at a pace and with a colour that depend on the seed."""
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.1, len(time))
    noise += 0.9 * np.sin(seed) * np.roll(noise, 1 + seed % 5)
    return Audio((noise * np.sin(time * (5 + 9 * seed)) ** 2).astype(np.float32), rate)


def write_full_ecapa(folder: Path) -> Path:
    return write_ecapa(folder, edits=FULL_ECAPA)


def write_whisper(folder: Path, size: str) -> Path:
    """Multilingual, with large-v3's special tokens. It writes lower-case Latin words, whatever the audio."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import GenerationConfig, WhisperFeatureExtractor, WhisperProcessor, WhisperTokenizer
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    sizes = WHISPER_SIZES[size]
    byte_tokens = sorted(ByteLevel.alphabet())
    words = (
        "Ġ" + "".join(word) for count in (2, 3, 4) for word in product(string.ascii_lowercase, repeat=count)
    )
    text = [*byte_tokens, *islice(words, sizes["text_tokens"] - len(byte_tokens))]
    special = [f"<|{name}|>" for name in ("endoftext", "startoftranscript", *LANGUAGES, *_TASK_TOKENS)]
    ids = {token: index for index, token in enumerate([*text, *special])}
    tokenizer = WhisperTokenizer(vocab=ids, merges=[], extra_special_tokens=special[1:])
    WhisperProcessor(WhisperFeatureExtractor(sizes["bands"]), tokenizer).save_pretrained(folder)
    end = ids["<|endoftext|>"]
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
    tokens["decoder_start_token_id"] = ids["<|startoftranscript|>"]
    model = _random_whisper(sizes, len(ids) + _TIMESTAMPS, tokens)
    model.generation_config = GenerationConfig(
        **tokens,
        suppress_tokens=[*range(len(byte_tokens)), *range(end + 1, len(ids))],
        begin_suppress_tokens=[end],
        is_multilingual=True,
        lang_to_id={f"<|{code}|>": ids[f"<|{code}|>"] for code in LANGUAGES},
        task_to_id={task: ids[f"<|{task}|>"] for task in ("translate", "transcribe")},
        no_timestamps_token_id=ids["<|notimestamps|>"],
        prev_sot_token_id=ids["<|startofprev|>"],
        max_initial_timestamp_index=50,
    )
    model.save_pretrained(folder)
    return folder


def valueless_whisper(sizes, vocabulary, tokens):
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    width = sizes["width"]
    each_half = {"attention_heads": sizes["heads"], "ffn_dim": 4 * width}
    config = WhisperConfig(
        vocab_size=vocabulary,
        num_mel_bins=sizes["bands"],
        d_model=width,
        encoder_layers=sizes["layers"][0],
        decoder_layers=sizes["layers"][1],
        begin_suppress_tokens=None,
        **{f"{half}_{name}": value for half in ("encoder", "decoder") for name, value in each_half.items()},
        **tokens,
    )
    with torch.device("meta"):
        return WhisperForConditionalGeneration(config).half()


@torch.no_grad()
def _random_whisper(sizes, vocabulary, tokens):
    model = valueless_whisper(sizes, vocabulary, tokens)
    config = model.config
    model.to_empty(device="cpu").tie_weights()
    with seeded(0):
        for name, parameter in model.named_parameters():
            if parameter.ndim > 1:
                parameter.copy_(torch.randn(parameter.shape).mul_(parameter[0].numel() ** -0.5))
            else:
                parameter.fill_(name.endswith("weight"))
    decoder = model.model.decoder
    embeddings = decoder.embed_tokens.weight
    embeddings[-_TIMESTAMPS:] *= 0.01
    # One channel is kept for the end token, and lit by the position at which it is due.
    embeddings[:, 0], embeddings[config.eos_token_id] = 0, 0
    embeddings[config.eos_token_id, 0] = 0.5
    decoder.embed_positions.weight[_PROMPT_TOKENS + WHISPER_TOKENS - 1 :, 0] = 4000
    for layer in decoder.layers:
        for output in (layer.self_attn.out_proj, layer.encoder_attn.out_proj, layer.fc2):
            output.weight[0] = 0
        # Even attention would give every position the same words, and every clip too.
        for attention in (layer.self_attn, layer.encoder_attn):
            attention.q_proj.weight *= 3
    return model


def plain_speechbrain(folder: Path, device: str = "cpu") -> Callable[[Sequence[Audio]], np.ndarray]:
    """SpeechBrain's own classifier on one clip at a time, at unit length."""
    with warnings.catch_warnings(action="ignore"):
        from speechbrain.inference.classifiers import EncoderClassifier
        from speechbrain.utils.fetching import FetchConfig

        classifier = EncoderClassifier.from_hparams(
            str(folder),
            overrides={"pretrained_path": str(folder)},
            fetch_config=FetchConfig(allow_network=False),
            run_opts={"device": device},
        )

    @torch.inference_mode()
    def embed(clips: Sequence[Audio]) -> np.ndarray:
        rows = [classifier.encode_batch(torch.from_numpy(clip.at_rate(16_000).samples)) for clip in clips]
        return torch.nn.functional.normalize(torch.cat(rows).flatten(1)).cpu().numpy()

    return embed


def plain_whisper(folder: Path, device: str = "cpu") -> Callable[[Sequence[Audio], str | None], list[str]]:
    """transformers' `generate` on one batch of clips of up to 30 s, each under the judge's cap."""
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    from besttake.judges.asr.whisper.limits import token_cap

    processor = WhisperProcessor.from_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=torch.float32 if device == "cpu" else torch.float16
    )
    model.to(device)

    @torch.inference_mode()
    def transcribe(clips: Sequence[Audio], language: str | None) -> list[str]:
        waves = [clip.at_rate(16_000).samples for clip in clips]
        inputs = processor.feature_extractor(
            waves, sampling_rate=16_000, return_tensors="pt", return_attention_mask=True, device=device
        ).to(device, model.dtype)
        is_multilingual = getattr(model.generation_config, "is_multilingual", False)
        options = {"language": language, "task": "transcribe"} if is_multilingual else {}
        caps = list(map(token_cap, clips))
        rows = model.generate(**inputs, **options, max_new_tokens=max(caps), return_timestamps=False)
        end = processor.tokenizer.eos_token_id
        return [processor.decode(row[row < end][:cap]).strip() for row, cap in zip(rows, caps, strict=True)]

    return transcribe
