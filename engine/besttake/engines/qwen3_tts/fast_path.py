"""How far the graph, flash attention and the compiled kernels are from plain code on the same weights."""

from collections import deque
from functools import partial

import numpy as np
import torch
from torch import Tensor

from besttake.engines.qwen3_tts.batch import RollingBatch
from besttake.engines.qwen3_tts.codec import Codec
from besttake.engines.qwen3_tts.codec_queue import CodecQueue
from besttake.engines.qwen3_tts.packing import Block
from besttake.engines.qwen3_tts.slots import FEWEST_FRAMES, Generation, embed_prompts
from besttake.engines.qwen3_tts.talker import Talker
from besttake.engines.qwen3_tts.transformer import Kernels
from besttake.models import cuda


def talker_error(talker: Talker, batch: RollingBatch, take: Generation) -> float:
    """A prefill and some frames in the empty `batch`, against one plain pass over the codes drawn."""
    take.uniforms = take.uniforms[:FEWEST_FRAMES]
    batch.admit(deque([take]))
    while batch.running:
        batch.run(1)
        batch.collect()
    block = Block([len(take)], len(take), talker.device)
    x, attend = embed_prompts(talker, [take], block), partial(cuda.attend_each, block.sequences, None)
    plain = talker.transformer.forward(x, block.positions(), attend, Kernels())
    return _error(batch.slots.hidden[0], plain[-1])


def codec_error(codec: Codec, queue: CodecQueue) -> float:
    config, frames = codec.config, queue.window
    codes = np.random.default_rng(0).integers(config.codebook_size, size=(frames, config.num_quantizers))
    block, sequences = Block([frames], frames, codec.device), [codes.astype(np.int16)]
    attend = cuda.packed_attention([frames], config.sliding_window, codec.device, codec.dtype)
    plain = codec.latents(sequences, block, partial(cuda.attend_each, [frames], config.sliding_window))
    is_present = cuda.upload(np.ones(frames, bool), codec.device)
    return max(
        _error(codec.latents(sequences, block, attend), plain),
        _error(queue.vocode(plain, is_present), codec.vocoder.forward(plain, is_present)),
    )


def _error(fast: Tensor, plain: Tensor) -> float:
    return float(((fast.float() - plain.float()).norm() / plain.float().norm()).nan_to_num(torch.inf))
