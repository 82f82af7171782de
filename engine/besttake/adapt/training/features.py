"""The examples as the frozen models encode them, each in a file of its own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from besttake.audio.sound import Audio
from besttake.engines.trainable import Tensors, Trainable, on_cpu
from besttake.engines.training import Example
from besttake.errors import InputError


class Features:
    def __init__(self, trainable: Trainable, folder: Path) -> None:
        self._trainable, self._folder = trainable, folder

    def prepare(self, examples: Sequence[Example]) -> Iterator[None]:
        """Yields after each one."""
        todo = [example for example in examples if not self._is_encoded(example)]
        yield from [None] * (len(examples) - len(todo))
        # The first is encoded alone, since that loads the encoders.
        yield from map(self._prepare, todo[:1])
        threads = ThreadPoolExecutor(torch.get_num_threads() if self._trainable.encodes_on_one_core else 1)
        try:
            yield from threads.map(self._prepare, todo[1:])
        finally:
            threads.shutdown(cancel_futures=True)

    def __getitem__(self, example: Example) -> Tensors:
        return load_file(self._path(example))

    @torch.no_grad()
    def _prepare(self, example: Example) -> None:
        (path := self._path(example)).parent.mkdir(parents=True, exist_ok=True)
        save_file(on_cpu(self._trainable.encode(example, _read(example))), path)

    def _is_encoded(self, example: Example) -> bool:
        try:
            return bool(self[example])
        except (FileNotFoundError, SafetensorError):
            return False

    def _path(self, example: Example) -> Path:
        return self._folder / example.key[:2] / f"{example.key}.safetensors"


def _read(example: Example) -> Audio:
    try:
        with example.audio.open("rb") as file:
            samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except (OSError, soundfile.SoundFileError) as error:
        raise InputError(f"{example.place}: its audio cannot be read ({error}). Fix the row.") from None
    if not (np.isfinite(samples).all() and samples.any()):
        raise InputError(f"{example.place}: its audio is silent or damaged. Remove the row.")
    # The loudest channel, since a mean can cancel.
    return Audio(np.ascontiguousarray(samples[:, samples.std(axis=0).argmax()]), rate)
