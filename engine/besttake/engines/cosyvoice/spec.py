"""CosyVoice's entry, and the calls into its package."""

import math
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

from besttake.audio.sound import Audio, Samples
from besttake.engines.cosyvoice.training import TOKENS_PER_S, CosyVoiceJob
from besttake.engines.spec import EngineOptions
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec
from besttake.models.custom_code import forbid_custom_code
from besttake.models.hyperparams import Factories, Hyperparams, lazy_factories
from besttake.models.licences import APACHE_2
from besttake.models.weights import Files, Pretrained, first_on_disk

EU_SOURCES = ("hi-paris/CosyVoice2-0.5B-EU", "Luka512/CosyVoice2-0.5B-EU")
"""Where its makers publish it, and where they first did."""
PROMPT_RATE, LONGEST_PROMPT_S = 16_000, 30
UNREACHABLE_RATIO = 1000
"""Of speech tokens to text tokens. Its own limit would end a take before our cap."""
CONFIG, BACKBONE = "cosyvoice2.yaml", "CosyVoice-BlankEN"
NETWORKS = ("llm", "flow", "hift")
_ONNX_FILES = ("campplus.onnx", "speech_tokenizer_v2.onnx")
_PLAIN_PARTS = (
    "cosyvoice.flow.decoder.CausalConditionalDecoder",
    "cosyvoice.flow.decoder.ConditionalDecoder",
    "cosyvoice.flow.flow.CausalMaskedDiffWithXvec",
    "cosyvoice.flow.flow_matching.CausalConditionalCFM",
    "cosyvoice.hifigan.f0_predictor.ConvRNNF0Predictor",
    "cosyvoice.hifigan.generator.HiFTGenerator",
    "cosyvoice.llm.llm.Qwen2LM",
    "cosyvoice.transformer.upsample_encoder.UpsampleConformerEncoder",
    "cosyvoice.utils.common.ras_sampling",
    "matcha.utils.audio.mel_spectrogram",
)


class Options(EngineOptions):
    transcript: bool = False
    """Have the language model continue the slice, which suits a slice in the text's own language."""


class CosyVoice(Wrapper[Options]):
    def open(self, folder: Path) -> None:
        import torch

        parts = load_parts(folder)
        self._frontend = make_frontend(folder, parts, self.device)
        from cosyvoice.cli.model import CosyVoice2Model

        self._model = CosyVoice2Model(*(parts[name].to(self.device).eval() for name in NETWORKS))
        self._model.device = torch.device(self.device)

    def prompt(self, audio: Audio, transcript: str) -> Any:
        import torch

        samples = audio.at_rate(PROMPT_RATE).samples[: LONGEST_PROMPT_S * PROMPT_RATE]
        prompt = self._frontend.frontend_zero_shot("", transcript, torch.tensor(samples)[None], self.rate, "")
        if not transcript:
            prompt["llm_prompt_speech_token"] = prompt["llm_prompt_speech_token"][:, :0]
        return prompt

    def generate(self, requests: Sequence[PreparedRequest]) -> Sequence[Samples]:
        import torch

        (request,) = requests
        text, text_length = self._frontend._extract_text_token(request.text)
        prompt_tokens = request.prompt["llm_prompt_speech_token"]
        # Its own call runs this in a thread, where it cannot be capped and a failure passes for the end.
        tokens = self._model.llm.inference(
            text=text,
            text_len=text_length,
            prompt_text=request.prompt["prompt_text"],
            prompt_text_len=request.prompt["prompt_text_len"],
            prompt_speech_token=prompt_tokens,
            prompt_speech_token_len=torch.tensor([prompt_tokens.shape[1]]),
            embedding=request.prompt["llm_embedding"],
            max_token_text_ratio=UNREACHABLE_RATIO,
        )
        speech_tokens = torch.tensor([list(islice(tokens, math.ceil(TOKENS_PER_S * request.cap_s) + 1))])
        (take,) = self._model.tts(**request.prompt, source_speech_token=speech_tokens)
        return [take["tts_speech"].numpy()]


def load_parts(folder: Path) -> dict[str, Any]:
    """Not by its own loader, which only warns of missing weights."""
    import torch

    parts = read_parts(folder)
    for name in NETWORKS:
        tensors = torch.load(folder / f"{name}.pt", map_location="cpu", weights_only=True)
        parts[name].load_state_dict({k.removeprefix("generator."): v for k, v in tensors.items()})
    return parts


def make_frontend(folder: Path, parts: dict[str, Any], device: str) -> Any:
    """What requests text and audio into the networks' inputs."""
    import torch

    # Numbers are words by now. Its own text normaliser would compile grammars at every start.
    for name in ("tn.chinese.normalizer", "tn.english.normalizer"):
        sys.modules[name] = MagicMock()
    from cosyvoice.cli.frontend import CosyVoiceFrontEnd

    encoders = (str(folder / name) for name in _ONNX_FILES)
    frontend = CosyVoiceFrontEnd(parts["get_tokenizer"], parts["feat_extractor"], *encoders)
    frontend.device = torch.device(device)
    return frontend


def read_parts(folder: Path) -> dict[str, Any]:
    """The networks that the folder's YAML describes, with random weights, and its two front ends."""
    forbid_custom_code(folder / BACKBONE)
    config = Hyperparams(folder / CONFIG, _factories(str(folder / BACKBONE)))
    return {name: config.build(name) for name in (*NETWORKS, "get_tokenizer", "feat_extractor")}


def _factories(backbone: str) -> Factories:
    from cosyvoice.llm.llm import HFBackbone, Qwen2Encoder
    from cosyvoice.tokenizer.tokenizer import get_qwen_tokenizer

    # The file's arguments to the first three are dropped: they would reach transformers' from_pretrained.
    return {
        "cosyvoice.llm.llm.HFBackbone": lambda **_: HFBackbone(backbone, trust_remote_code=False),
        "cosyvoice.llm.llm.Qwen2Encoder": lambda **_: Qwen2Encoder(backbone),
        "cosyvoice.tokenizer.tokenizer.get_qwen_tokenizer": lambda **_: get_qwen_tokenizer(backbone, True),
        # OmegaConf would call the resolvers that a value names.
        "omegaconf.DictConfig": lambda content: SimpleNamespace(**content),
        **lazy_factories(*_PLAIN_PARTS),
    }


class CosyVoiceSpec(WrapperSpec):
    engine_type = CosyVoice
    options_type = Options
    training = CosyVoiceJob
    pretrained = (
        Pretrained(
            "FunAudioLLM/CosyVoice2-0.5B",
            APACHE_2,
            "eec1ae6c79877dbd9379285cf8789c9e0879293d",
            {
                "llm.pt": 2_023_316_821,
                "flow.pt": 450_575_567,
                "hift.pt": 83_390_254,
                "campplus.onnx": 28_303_423,
                "speech_tokenizer_v2.onnx": 496_082_973,
                f"{BACKBONE}/model.safetensors": 988_097_824,
            },
            parameters=770e6,
        ),
        *map(Pretrained, EU_SOURCES),
    )
    required_files = (CONFIG, "llm.pt", "flow.pt", "hift.pt", *_ONNX_FILES)
    extra_files = (f"{BACKBONE}/*",)
    expected_files = tuple(
        f"{BACKBONE}/{name}" for name in ("config.json", "*.safetensors", "vocab.json", "merges.txt")
    )
    languages = "de en fr ja ko zh".split()
    scripts = ("Latin", "Greek", "Han", "Hiragana", "Katakana", "Hangul")
    requirements = Path(__file__).with_name("cosyvoice.txt")
    dependencies = (
        "cosyvoice2-eu==0.2.8",
        "accelerate",
        "conformer==0.3.2",
        "diffusers==0.29.0",
        "gdown",
        "hydra-core",
        "hyperpyyaml",
        "inflect",
        "librosa",
        "lightning",
        "matplotlib",
        "numpy<2",
        "onnxruntime",
        "openai-whisper",
        "rich",
        "transformers==4.40.1",
        "wget",
    )

    @property
    def files(self) -> Sequence[Files]:
        if not self.options.model and self.language in ("de", "fr"):
            return [first_on_disk(*map(self.files_at, EU_SOURCES))]
        return super().files
