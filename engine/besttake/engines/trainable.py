"""What an engine supplies in order to be trained. The loss is always its makers' own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.engines.training import Example, Task

Tensors = dict[str, Tensor]


class Trainable(torch.nn.Module, ABC):
    """It is built on the CPU, with torch seeded. Only parameters that require gradients are trained."""

    network: torch.nn.Module
    has_unused_parameters = False
    """Whether some get no gradient, so that DDP has to look for them."""
    encodes_on_one_core = False

    def __init__(self, task: Task, device: torch.device) -> None:
        super().__init__()
        self.task, self.device = task, device

    @abstractmethod
    def encode(self, example: Example, audio: Audio) -> Tensors:
        """All that frozen models make of an example. It is done once, and kept on disk."""

    def finish_encoding(self) -> None:
        """Free those models."""

    @abstractmethod
    def forward(self, examples: Sequence[Example], features: Sequence[Tensors]) -> Tensor:
        """A batch's loss."""

    def trained(self) -> Tensors:
        return {name: each for name, each in self.network.named_parameters() if each.requires_grad}

    def effective(self) -> Tensors:
        """The weights that training has changed, in the form in which they can be averaged."""
        return self.trained()

    @abstractmethod
    def export(self, weights: Mapping[str, Tensor], folder: Path) -> None:
        """Write the files that change when `effective` weights are put in."""

    @torch.no_grad()
    def restore(self, trained: Mapping[str, Tensor]) -> None:
        for name, parameter in self.trained().items():
            parameter.copy_(trained[name])


def on_cpu(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
