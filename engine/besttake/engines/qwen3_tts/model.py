"""Qwen3-TTS, loaded, as continuous batching sees it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.continuous.slots import Generation
from besttake.engines.inputs import cap_s
from besttake.engines.layers.vocoder_queue import Segment
from besttake.engines.protocol import Request
from besttake.engines.qwen3_tts.codec import Codec, segments
from besttake.engines.qwen3_tts.config import (
    RATE,
    CodecConfig,
    GenerationConfig,
    frames_in,
    read_config,
    read_model_config,
)
from besttake.engines.qwen3_tts.mimi import MimiEncoder
from besttake.engines.qwen3_tts.prompts import HEADER_POSITIONS, Prompt, PromptBuilder
from besttake.engines.qwen3_tts.sampling import uniforms
from besttake.engines.qwen3_tts.slots import TalkerSlots, slot_bytes
from besttake.engines.qwen3_tts.speaker import SpeakerEncoder
from besttake.engines.qwen3_tts.talker import Talker
from besttake.models import cuda
from besttake.models.checkpoint import Checkpoint


class Qwen3Model:
    rate, frames_per_step = RATE, 4
    compiling_saves_s = 0.001  # On an H100.

    @torch.inference_mode()
    def __init__(self, folder: Path, device: str, generation: GenerationConfig, transcript: bool) -> None:
        config = read_model_config(folder)
        codec_config = read_config(CodecConfig, folder / "speech_tokenizer" / "config.json")
        # fp16 overflows in the code predictor. The encoders run once a slice, so they can afford fp32.
        dtype = cuda.precision(device, fits_fp16=False)
        model = Checkpoint.read(
            folder / "model.safetensors", device, dtype, "talker.model.text_embedding.weight"
        )
        self.talker = Talker(model / "talker", config.talker_config, generation)
        speaker = SpeakerEncoder(model.to(torch.float32) / "speaker_encoder", config.speaker_encoder_config)
        model.check_all_taken()
        codec = Checkpoint.read(folder / "speech_tokenizer" / "model.safetensors", device, torch.float32)
        mimi = MimiEncoder(codec / "encoder", codec_config.encoder_config, self.talker.groups)
        self.codec = Codec(codec.to(dtype) / "decoder", codec_config.decoder_config)
        codec.check_all_taken()
        cuda.release_memory(device)
        self.device = self.talker.device
        self._prompts = PromptBuilder(folder, config, speaker, mimi, transcript)

    def positions(self, speech_s: float) -> int:
        return HEADER_POSITIONS + frames_in(speech_s)

    def slot_bytes(self, positions: int) -> int:
        return slot_bytes(self.talker, positions)

    def new_slots(self, shape: CacheShape, compiler: cuda.Compiler) -> TalkerSlots:
        return TalkerSlots(self.talker, shape, compiler)

    def begin(self, key: str, request: Request) -> Generation[Prompt]:
        groups, most_frames = self.talker.groups, frames_in(cap_s(request.spoken))
        numbers = uniforms(request.seed, most_frames, groups, self.talker.generation)
        return Generation(key, self._prompts.build(request), numbers, np.zeros((0, groups), np.int16))

    def segments(self, take: Generation[Prompt]) -> Sequence[Segment]:
        return segments(take.prompt.slice.codes(), take.frames)

    def codec_error(self) -> float:
        return self.codec.attention_error()
