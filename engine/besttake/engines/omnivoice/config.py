"""OmniVoice's options and its config.json."""

from typing import Literal

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from besttake.engines.layers.config import TransformerConfig
from besttake.engines.spec import EngineOptions

RATE = 24_000
FRAMES_PER_S = 25


class Options(EngineOptions):
    steps: int = Field(default=32, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)
    temperature: float = Field(default=0.0, ge=0, le=2)
    """At 0 a seed still decides the order in which the tokens are filled in."""


class BackboneConfig(TransformerConfig):
    model_type: Literal["qwen3"]
    vocab_size: int
    rope_theta: float = Field(
        validation_alias=AliasChoices(AliasPath("rope_parameters", "rope_theta"), "rope_theta")
    )
    rope_type: Literal["default"] = Field(
        "default", validation_alias=AliasPath("rope_parameters", "rope_type")
    )
    attention_bias: Literal[False] = False


class ModelConfig(BaseModel):
    llm_config: BackboneConfig
    audio_vocab_size: int = 1025
    audio_mask_id: int = 1024
    num_audio_codebook: int = 8
