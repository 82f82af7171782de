"""Qwen3-TTS as a rolling batch: a request becomes a prompt, then codes in a slot, and then audio.

A step returns with its work still queued on the device, so a card stays busy while the caller does its own.
"""

from collections import deque
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.engines.inputs import cap_s
from besttake.engines.protocol import Reference, Request
from besttake.engines.qwen3_tts.checkpoint import Checkpoint
from besttake.engines.qwen3_tts.codec import Codec, CodecQueue
from besttake.engines.qwen3_tts.config import (
    CodecConfig,
    GenerationConfig,
    frames_in,
    read_config,
    read_model_config,
)
from besttake.engines.qwen3_tts.mimi import MimiEncoder
from besttake.engines.qwen3_tts.packing import Block
from besttake.engines.qwen3_tts.prompts import PromptBuilder
from besttake.engines.qwen3_tts.sampling import uniforms
from besttake.engines.qwen3_tts.scheduler import RollingBatch, Scheduler, time_slice
from besttake.engines.qwen3_tts.sizing import choose_sizes, is_worth_compiling
from besttake.engines.qwen3_tts.slots import FEWEST_FRAMES, Generation, embed_prompts, slot_bytes
from besttake.engines.qwen3_tts.speaker import SpeakerEncoder
from besttake.engines.qwen3_tts.spec import RATE
from besttake.engines.qwen3_tts.talker import Talker
from besttake.engines.qwen3_tts.transformer import Kernels
from besttake.errors import OnWarning, is_out_of_memory
from besttake.models import cuda
from besttake.models.kv_cache import CacheBudget


class _WarnOnce:
    """A cache outlives the job that it was made for, so its warnings go to whichever job is running."""

    def __init__(self) -> None:
        self.warn: OnWarning = lambda message: None
        self._reported: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self.warn(message)


class Qwen3Engine:
    @torch.inference_mode()
    def __init__(self, folder: Path, device: str, generation: GenerationConfig, transcript: bool) -> None:
        config = read_model_config(folder)
        codec_config = read_config(CodecConfig, folder / "speech_tokenizer" / "config.json")
        # fp16 overflows in the code predictor. The encoders run once a slice, so they can afford fp32.
        dtype = cuda.precision(device, fits_fp16=False)
        model = Checkpoint.read(folder / "model.safetensors", device, dtype)
        self._talker = Talker(model / "talker", config.talker_config, generation)
        speaker = SpeakerEncoder(model.to(torch.float32) / "speaker_encoder", config.speaker_encoder_config)
        model.check_all_taken()
        codec = Checkpoint.read(folder / "speech_tokenizer" / "model.safetensors", device, torch.float32)
        mimi = MimiEncoder(codec / "encoder", codec_config.encoder_config, self._talker.groups)
        self._codec = Codec(codec.to(dtype) / "decoder", codec_config.decoder_config)
        codec.check_all_taken()
        cuda.release_memory(device)

        self._prompts = PromptBuilder(folder, config, speaker, mimi, transcript)
        self._requests: deque[tuple[str, Request]] = deque()
        self._scheduler: Scheduler | None = None
        self._warn, self._compiling_failed = _WarnOnce(), False
        self.frames = 0
        """Run so far, by either cache."""
        self.slot_frames = 0
        """The sum, over those frames, of the slots that made codes."""

    @torch.inference_mode()
    def reserve(self, budget: CacheBudget, warn: OnWarning) -> int:
        self._warn.warn = warn
        sizes = choose_sizes(budget, partial(slot_bytes, self._talker))
        compiles = is_worth_compiling(budget, self._talker.device) and not self._compiling_failed
        if not (self._scheduler and self._scheduler.suits(sizes, budget.memory_bytes, compiles)):
            self._scheduler = None
            cuda.release_memory(self._talker.device)
            self._scheduler = Scheduler(self._talker, self._codec, sizes, compiles, self._warn)
            if compiles:
                self.fast_path_error()  # It meets every shape, so no step has to stop and compile.
                self._compiling_failed = not self._scheduler.is_compiled
        return sizes.main.slots

    def add(self, requests: Mapping[str, Request]) -> None:
        self._requests.extend(requests.items())

    @torch.inference_mode()
    def step(self) -> Mapping[str, Audio | Exception | None]:
        scheduler = self._reserved()
        result = scheduler.step()
        self.frames += result.frames
        self.slot_frames += result.slot_frames
        takes: dict[str, Audio | Exception | None] = {
            key: None if audio is None else Audio(audio, RATE) for key, audio in result.takes.items()
        }
        # The next prompts are built last, while the device is at work.
        for _ in time_slice():
            if not (self._requests and scheduler.wants_more):
                break
            key, request = self._requests.popleft()
            try:
                scheduler.add(self._begin(key, request))
            except Exception as error:  # Whatever is wrong with one request, the others go on.
                if is_out_of_memory(error):
                    raise
                takes[key] = error
        return takes

    @torch.inference_mode()
    def fast_path_error(self) -> float:
        """It needs the slots, so it is called between `reserve` and a job, or after one."""
        scheduler = self._reserved()
        if scheduler.main.running:
            raise RuntimeError("The fast path cannot be checked while takes are under way.")
        noise = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
        slice_ = Reference("fast path", Audio(noise, RATE), "Hush.")
        take = self._begin("", Request("The bus is late.", 0, slice_))
        return max(
            _talker_error(self._talker, scheduler.main, take),
            _codec_error(self._codec, scheduler.codec_queue),
        )

    def _begin(self, key: str, request: Request) -> Generation:
        groups, most_frames = self._talker.groups, frames_in(cap_s(request.spoken))
        numbers = uniforms(request.seed, most_frames, groups, self._talker.generation)
        return Generation(key, self._prompts.build(request), numbers, np.zeros((0, groups), np.int16))

    def _reserved(self) -> Scheduler:
        if not self._scheduler:
            raise RuntimeError("The engine has no cache yet. Call reserve() first.")
        return self._scheduler


def _talker_error(talker: Talker, batch: RollingBatch, take: Generation) -> float:
    """A prefill and some frames in the empty `batch`, against one reference pass over the codes drawn."""
    take.uniforms = take.uniforms[:FEWEST_FRAMES]
    batch.admit(deque([take]))
    while batch.running:
        batch.run(1)
        batch.collect()
    block = Block([len(take)], len(take), talker.device)
    x, attend = embed_prompts(talker, [take], block), partial(cuda.attend_each, block.sequences, None)
    plain = talker.transformer.forward(x, block.positions(), attend, Kernels())
    return _relative_error(batch.slots.hidden[0], plain[-1])


def _codec_error(codec: Codec, queue: CodecQueue) -> float:
    config, frames = codec.config, queue.window
    codes = np.random.default_rng(0).integers(config.codebook_size, size=(frames, config.num_quantizers))
    block, sequences = Block([frames], frames, codec.device), [codes.astype(np.int16)]
    attend = cuda.packed_attention([frames], config.sliding_window, codec.device, codec.dtype)
    plain = codec.latents(sequences, block, partial(cuda.attend_each, [frames], config.sliding_window))
    is_present = cuda.upload(np.ones(frames, bool), codec.device)
    return max(
        _relative_error(codec.latents(sequences, block, attend), plain),
        _relative_error(queue.vocode(plain, is_present), codec.vocoder.forward(plain, is_present)),
    )


def _relative_error(fast: Tensor, plain: Tensor) -> float:
    return float(((fast.float() - plain.float()).norm() / plain.float().norm()).nan_to_num(torch.inf))
