"""The model's rates and languages, and a checkpoint's JSON files."""

import math
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from besttake.engines.layers import config
from besttake.errors import ModelError

FRAMES_PER_S = 12.5
FRAME_SAMPLES = 1920
RATE = 24_000
LANGUAGE_NAMES = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
    "zh": "Chinese",
}
SCRIPTS = ("Latin", "Greek", "Cyrillic", "Han", "Hiragana", "Katakana", "Hangul")
"""Another script can keep the model from ever stopping."""


class RopeScaling(BaseModel):
    """Its sections are ignored: speech gives all three axes one position, which makes it plain RoPE."""

    rope_type: Literal["default"] = "default"


class Qwen3Config(config.TransformerConfig):
    rope_scaling: RopeScaling | None = None


class PredictorConfig(Qwen3Config):
    vocab_size: int


class TalkerConfig(Qwen3Config):
    code_predictor_config: PredictorConfig
    num_code_groups: int
    vocab_size: int
    text_vocab_size: int
    text_hidden_size: int
    codec_language_id: dict[str, int]
    codec_bos_id: int
    codec_eos_token_id: int
    codec_pad_id: int
    codec_think_id: int
    codec_think_bos_id: int
    codec_think_eos_id: int


class SpeakerEncoderConfig(BaseModel):
    enc_dim: int = 1024
    enc_channels: list[int] = [512, 512, 512, 512, 1536]
    enc_kernel_sizes: list[int] = [5, 3, 3, 3, 1]
    enc_dilations: list[int] = [1, 2, 3, 4, 1]
    enc_attention_channels: int = 128
    enc_res2net_scale: int = 8
    enc_se_channels: int = 128
    mel_dim: Literal[128] = 128
    sample_rate: Literal[24_000] = 24_000


class ModelConfig(BaseModel):
    tts_model_type: str
    tokenizer_type: Literal["qwen3_tts_tokenizer_12hz"]
    talker_config: TalkerConfig
    speaker_encoder_config: SpeakerEncoderConfig = SpeakerEncoderConfig()
    tts_pad_token_id: int = 151_671
    tts_bos_token_id: int = 151_672
    tts_eos_token_id: int = 151_673


class MimiConfig(BaseModel):
    hidden_size: int = 512
    intermediate_size: int = 2048
    num_hidden_layers: int = 8
    num_attention_heads: int = 8
    num_key_value_heads: int = 8
    head_dim: int = 64
    norm_eps: float = 1e-5
    rope_theta: float = 10_000
    num_filters: int = 64
    upsampling_ratios: list[int] = [8, 6, 5, 4]
    kernel_size: int = 7
    residual_kernel_size: int = 3
    last_kernel_size: int = 3
    compress: int = 2
    num_quantizers: int = 32
    codebook_size: int = 2048
    codebook_dim: int = 256
    num_semantic_quantizers: Literal[1] = 1
    hidden_act: Literal["gelu"] = "gelu"
    pad_mode: Literal["constant"] = "constant"
    use_causal_conv: Literal[True] = True


class DecoderConfig(Qwen3Config):
    rms_norm_eps: float = 1e-5
    sliding_window: int = 72
    num_quantizers: int = 16
    codebook_size: int = 2048
    codebook_dim: int
    latent_dim: int = 1024
    decoder_dim: int = 1536
    upsampling_ratios: tuple[int, ...] = (2, 2)
    upsample_rates: tuple[int, ...] = (8, 5, 4, 3)

    has_qk_norms = False
    has_layer_scales = True


class CodecConfig(BaseModel):
    encoder_config: MimiConfig = MimiConfig()
    decoder_config: DecoderConfig
    input_sample_rate: Literal[24_000] = 24_000
    output_sample_rate: Literal[24_000] = 24_000
    decode_upsample_rate: Literal[1920] = 1920


class GenerationConfig(BaseModel):
    """The talker draws the first code of a frame, and the code predictor, or subtalker, the others."""

    do_sample: bool = True
    temperature: float = Field(default=0.9, gt=0)
    top_k: int | None = Field(default=50, ge=0)
    top_p: float = Field(default=1.0, gt=0, le=1)
    repetition_penalty: float = Field(default=1.05, gt=0)
    subtalker_dosample: bool = True
    subtalker_temperature: float = Field(default=0.9, gt=0)
    subtalker_top_k: int | None = Field(default=50, ge=0)
    subtalker_top_p: float = Field(default=1.0, gt=0, le=1)


def read_config(kind: type[config.Config], path: Path) -> config.Config:
    return config.read_config(kind, path, "Qwen3-TTS-12Hz")


def read_model_config(folder: Path) -> ModelConfig:
    found = read_config(ModelConfig, folder / "config.json")
    if found.tts_model_type != "base":
        raise ModelError(
            f"{folder}: a {found.tts_model_type} checkpoint cannot clone a voice. "
            "Name a Base one, such as Qwen/Qwen3-TTS-12Hz-1.7B-Base."
        )
    return found


def frames_in(seconds: float) -> int:
    return math.ceil(FRAMES_PER_S * seconds)
