"""Strict loading: every tensor of a file is asked for once, by name and shape."""

from dataclasses import dataclass, replace
from pathlib import Path
from pickle import UnpicklingError
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor

from besttake.errors import ModelError, first_line, is_out_of_memory
from besttake.models.loading import read_tensors


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


@dataclass(frozen=True)
class Checkpoint:
    """The tensors under one prefix. One that is taken is let go of, so fusing leaves no second copy."""

    path: Path
    tensors: dict[str, Tensor]
    dtype: torch.dtype
    prefix: str = ""

    @classmethod
    def read(cls, path: Path, device: str, dtype: torch.dtype, *tables: str) -> "Checkpoint":
        """From safetensors or, for any other suffix, from a pickle of plain tensors.

        `tables` name large embeddings, of which a job looks up few rows. They keep the file's precision
        and, for a CPU, stay on disk.
        """
        if not path.is_file():
            raise ModelError(f"{path}: missing. Fetch it again, or name another model.")
        try:
            if path.suffix == ".safetensors":
                return cls(path, read_tensors(path, device, dtype, *tables), dtype)
            return cls(path, _read_pickle(path, device, dtype), dtype)
        except (SafetensorError, UnpicklingError, EOFError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise
            # Only the first sentence: torch goes on to advise unpickling the file without its safeguards.
            reason = first_line(error).partition(". ")[0]
            raise ModelError(f"{path}: damaged ({reason}). Fetch it again.") from None

    def __truediv__(self, name: str | int) -> "Checkpoint":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def to(self, dtype: torch.dtype) -> "Checkpoint":
        return replace(self, dtype=dtype)

    def take(self, name: str, *shape: int) -> Tensor:
        return self.table(name, *shape).to(self.dtype)

    def table(self, name: str, *shape: int) -> Tensor:
        """A tensor in the precision in which it was read."""
        name = self.prefix + name
        if name not in self.tensors:
            raise self._error(f"it lacks the tensor {name}")
        if (tensor := self.tensors.pop(name)).shape != shape:
            raise self._error(f"{name} has the shape {[*tensor.shape]}, and config.json asks for {[*shape]}")
        return tensor

    def affine(self, name: str, *shape: int) -> Affine:
        return Affine(self.take(f"{name}.weight", *shape), self.take(f"{name}.bias", shape[0]))

    def codebook(self, sums: str, size: int, width: int) -> Tensor:
        """It is stored as training left it: for each entry, a sum of vectors and their count."""
        exact = self.to(torch.float32)
        counts = exact.take("cluster_usage", size).clamp(min=1e-5)
        return (exact.take(sums, size, width) / counts[:, None]).to(self.dtype)

    def check_all_taken(self) -> None:
        if self.tensors:
            raise self._error(f"the model has no place for the tensor {min(self.tensors)}")

    def _error(self, problem: str) -> ModelError:
        return ModelError(f"{self.path}: {problem}. Fetch it again, or name another model.")


def _read_pickle(path: Path, device: str, dtype: torch.dtype) -> dict[str, Tensor]:
    stored = torch.load(path, map_location="cpu", weights_only=True)
    return {name: each.to(device, dtype) for name, each in stored.get("state_dict", stored).items()}
