"""OmniVoice, through a rank-stabilised LoRA, on its own masked-token loss."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from omnivoice import OmniVoice
from omnivoice.data.collator import PaddingDataCollator
from omnivoice.data.processor import OmniVoiceSampleProcessor
from omnivoice.training.config import TrainingConfig
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoTokenizer, HiggsAudioV2TokenizerModel

from besttake.audio.sound import Audio
from besttake.engines.inputs import without_brackets
from besttake.engines.omnivoice.languages import LANGUAGES
from besttake.engines.omnivoice.spec import OmniVoiceSpec
from besttake.engines.trainable import Tensors, Trainable
from besttake.engines.training import Example, Task
from besttake.models.custom_code import forbid_custom_code

PEAK = 0.9
"""As its makers level their training clips."""
ADAPTED = r"llm\..*\.(q|k|v|o|gate|up|down)_proj|audio_embeddings|audio_heads"
"""Attention, feed-forward and the two audio projections."""


class OmniVoiceTrainable(Trainable):
    def __init__(self, task: Task, device: torch.device) -> None:
        super().__init__(task, device)
        forbid_custom_code(task.base)
        # In this mode the codec is not loaded, and so cannot be adapted or saved with the rest.
        model = OmniVoice.from_pretrained(
            str(task.base), train=True, dtype=torch.float32, attn_implementation="sdpa"
        )
        lora = LoraConfig(
            r=task.details["rank"],
            lora_alpha=task.details["alpha"],
            use_rslora=True,
            target_modules=ADAPTED,
        )
        self.network = inject_adapter_in_model(lora, model)
        # Its makers' odds of masking and of dropping each condition. No clip here has an instruction.
        usual = vars(TrainingConfig()) | {"instruct_ratio": 0.0, "only_instruct_ratio": 0.0}
        usual |= {
            "text_tokenizer": AutoTokenizer.from_pretrained(task.base),
            "num_channels": model.config.num_audio_codebook,
            "audio_mask_id": model.config.audio_mask_id,
        }
        self._process = OmniVoiceSampleProcessor(
            *map(usual.get, inspect.signature(OmniVoiceSampleProcessor).parameters)
        )
        self._collate = PaddingDataCollator(self._process, batch_tokens=0)
        self._encoders: dict[str, Any] = {}
        """Out of torch's sight, so that none is taken for a part of the network."""

    def encode(self, example: Example, audio: Audio) -> Tensors:
        if not self._encoders:
            codec = HiggsAudioV2TokenizerModel.from_pretrained(self.task.base / "audio_tokenizer")
            self._encoders["codec"] = codec.to(self.device).eval()
        codec, samples = self._encoders["codec"], torch.tensor(audio.at_rate(OmniVoiceSpec.rate).samples)
        samples *= PEAK / samples.abs().max()
        whole = torch.nn.functional.pad(samples, (0, -len(samples) % codec.config.hop_length))
        return {"tokens": codec.encode(whole[None, None].to(self.device)).audio_codes[0].short()}

    def finish_encoding(self) -> None:
        self._encoders.clear()

    def forward(self, examples: Sequence[Example], features: Sequence[Tensors]) -> Tensor:
        # Synthesis drops a language that is not in its table, so training does too.
        labels = (
            {"text": without_brackets(each.spoken), "language_id": LANGUAGES.get(each.language)}
            for each in examples
        )
        samples = [
            # With several cards, torch has moved the features to this one's.
            self._process({"label": label, "audio_tokens": each["tokens"].cpu()})
            for label, each in zip(labels, features, strict=True)
        ]
        return self.network(
            **{name: each.to(self.device) for name, each in self._collate(samples).items()}
        ).loss

    def effective(self) -> Tensors:
        layers = (
            (name, layer) for name, layer in self.network.named_modules() if isinstance(layer, LoraLayer)
        )
        return {
            f"{name}.weight": layer.get_base_layer().weight + layer.get_delta_weight("default")
            for name, layer in layers
        }

    def export(self, weights: Mapping[str, Tensor], folder: Path) -> None:
        """Merged, so that the engine loads it as it does any checkpoint."""
        base = load_file(self.task.base / "model.safetensors")
        if strays := weights.keys() - base.keys():
            raise ValueError(f"the checkpoint has no {min(strays)}")
        save_file(base | dict(weights), folder / "model.safetensors", {"format": "pt"})
