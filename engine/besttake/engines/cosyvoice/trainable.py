"""One part of CosyVoice2, its language model or its flow decoder, on that part's own loss."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from besttake.audio.sound import Audio
from besttake.engines.cosyvoice.spec import NETWORKS, PROMPT_RATE, CosyVoiceSpec, load_parts, make_frontend
from besttake.engines.inputs import without_brackets
from besttake.engines.trainable import Tensors, Trainable
from besttake.engines.training import Example, Task

FRAMES_A_TOKEN = 2


class CosyVoiceTrainable(Trainable):
    has_unused_parameters = True
    encodes_on_one_core = True

    def __init__(self, task: Task, device: torch.device) -> None:
        super().__init__(task, device)
        parts = load_parts(task.base)
        self.network = parts[task.name]
        self._tools: dict[str, Any] = {name: part for name, part in parts.items() if name not in NETWORKS}

    def encode(self, example: Example, audio: Audio) -> Tensors:
        """By the model's own tokenizer, as in synthesis. Its makers' recipe uses a later model's."""
        if "frontend" not in self._tools:
            self._tools["frontend"] = make_frontend(self.task.base, self._tools, "cpu")
        frontend = self._tools["frontend"]
        narrow, wide = (
            torch.tensor(audio.at_rate(rate).samples)[None] for rate in (PROMPT_RATE, CosyVoiceSpec.rate)
        )
        tokens, mel = frontend._extract_speech_token(narrow)[0][0], frontend._extract_speech_feat(wide)[0][0]
        count = min(len(tokens), len(mel) // FRAMES_A_TOKEN)
        return {
            "text_token": frontend._extract_text_token(without_brackets(example.spoken))[0][0],
            "speech_token": tokens[:count],
            "speech_feat": mel[: FRAMES_A_TOKEN * count],
            "embedding": frontend._extract_spk_embedding(narrow)[0],
        }

    def finish_encoding(self) -> None:
        self._tools.pop("frontend", None)

    def forward(self, examples: Sequence[Example], features: Sequence[Tensors]) -> Tensor:
        batch = {
            name: pad_sequence([each[name] for each in features], batch_first=True) for name in features[0]
        }
        lengths = {
            f"{name}_len": torch.tensor([len(each[name]) for each in features]) for name in features[0]
        }
        return self.network(batch | lengths, self.device)["loss"]

    def export(self, weights: Mapping[str, Tensor], folder: Path) -> None:
        self.restore(weights)
        torch.save(self.network.cpu().state_dict(), folder / f"{self.task.name}.pt")
