"""VoxCPM2's options, its config.json, and the four transformers that the file describes."""

import math
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from besttake.engines.layers.config import TransformerConfig
from besttake.engines.spec import EngineOptions

RATE = 48_000


class Options(EngineOptions):
    transcript: bool = False
    """Also have it continue the slice, which its makers advise for the highest speaker similarity."""
    steps: int = Field(default=10, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)


class LongRope(BaseModel):
    long_factor: list[float]
    short_factor: list[float]
    original_max_position_embeddings: int


class MiniCpmConfig(TransformerConfig):
    vocab_size: int
    max_position_embeddings: int
    rope_scaling: LongRope
    no_rope: bool = False
    use_mup: bool = True
    scale_emb: float
    scale_depth: float

    has_qk_norms = False

    @model_validator(mode="before")
    @classmethod
    def _with_head_width(cls, table: Any) -> Any:
        if not (isinstance(table, dict) and {"hidden_size", "num_attention_heads"} <= table.keys()):
            return table
        return table | {
            "head_dim": table.get("kv_channels") or table["hidden_size"] // table["num_attention_heads"]
        }

    @property
    def embedding_scale(self) -> float:
        return self.scale_emb if self.use_mup else 1.0

    @property
    def residual_scale(self) -> float:
        return self.scale_depth / math.sqrt(self.num_hidden_layers) if self.use_mup else 1.0

    @property
    def rope_divisors(self) -> list[float]:
        if self.no_rope:
            return [math.inf]
        return self.rope_scaling.long_factor if self._stretch > 1 else self.rope_scaling.short_factor

    @property
    def rope_gain(self) -> float:
        trained = self.rope_scaling.original_max_position_embeddings
        return 1.0 if self.no_rope else math.sqrt(1 + math.log(self._stretch, trained))

    @property
    def _stretch(self) -> float:
        return self.max_position_embeddings / self.rope_scaling.original_max_position_embeddings


class LocalConfig(BaseModel):
    """Of a transformer that sees only a patch or two. What it leaves unsaid is the language model's."""

    hidden_dim: int = 1024
    ffn_dim: int = 4096
    num_heads: int = 16
    num_layers: int = 4
    kv_channels: int | None = None

    def transformer(self, language_model: MiniCpmConfig) -> MiniCpmConfig:
        sizes = {
            "hidden_size": self.hidden_dim,
            "intermediate_size": self.ffn_dim,
            "num_attention_heads": self.num_heads,
            "num_hidden_layers": self.num_layers,
            "head_dim": self.kv_channels or self.hidden_dim // self.num_heads,
        }
        return language_model.model_copy(update=sizes)


class DitConfig(LocalConfig):
    dit_mean_mode: bool = False


class VaeConfig(BaseModel):
    encoder_dim: int = 128
    encoder_rates: list[int] = [2, 5, 8, 8]
    latent_dim: int = 64
    decoder_dim: int = 2048
    decoder_rates: list[int] = [8, 6, 5, 2, 2, 2]
    sample_rate: int = 16_000
    sr_bin_boundaries: list[int] = [20_000, 30_000, 40_000]
    out_sample_rate: Literal[48_000] = 48_000
    depthwise: Literal[True] = True
    use_noise_block: Literal[False] = False
    cond_type: Literal["scale_bias", "scale_bias_init"] = "scale_bias"
    cond_out_layer: Literal[False] = False


class ModelConfig(BaseModel):
    architecture: Literal["voxcpm2"]
    lm_config: MiniCpmConfig
    encoder_config: LocalConfig
    dit_config: DitConfig
    audio_vae_config: VaeConfig = VaeConfig()
    patch_size: int = 4
    feat_dim: int = 64
    residual_lm_num_layers: int = 8
    residual_lm_no_rope: bool = False
    scalar_quantization_latent_dim: int = 512
    scalar_quantization_scale: int = 9

    @property
    def residual_lm(self) -> MiniCpmConfig:
        changes = {"num_hidden_layers": self.residual_lm_num_layers, "no_rope": self.residual_lm_no_rope}
        return self.lm_config.model_copy(update=changes)

    @property
    def patch_width(self) -> int:
        return self.patch_size * self.feat_dim
