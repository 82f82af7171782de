"""Teach the decoder a voice, by having it rebuild that voice's own speech. No judge takes part.

Only offsets to its adaptive norms are trained, and low-rank adapters on its frame-level convolutions.
"""

import random
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from besttake.audio.levels import at_level, frame_levels, speech_level_db
from besttake.audio.sound import Audio
from besttake.engines.kokoro.alignment import AlignedClip, align
from besttake.engines.kokoro.decoder import FRAME_BLOCKS, Adapter, Decoder
from besttake.engines.kokoro.loss import SpectralLoss, TextureLoss
from besttake.engines.kokoro.model import HOP, RATE, KokoroModel, Style
from besttake.engines.kokoro.voice import SPEED_LIMITS, KokoroVoice, fit_pitch_map

RANK = 8
NORM_RATE, LOW_RANK_RATE = 0.02, 1.5e-3
TEXTURE_WEIGHT = 1.5
PIECE_FRAMES = 80
"""Of one step: 2 s."""
MOST_PASSES = 20
"""Over the clips, so that a voice of a few seconds is not learnt by heart."""
WORST_DISTANCE = 0.92
"""A clip that aligns worse than this has the wrong transcript."""

Example = tuple[Audio, Sequence[int]]
"""A clip, and the tokens of its transcript."""


def learn_voice(
    model: KokoroModel,
    examples: Sequence[Example],
    style: Style,
    steps: int,
    on_progress: Callable[[float], None],
) -> KokoroVoice:
    timbre = torch.from_numpy(style[:128].copy())
    clips = [clip for each in examples if (clip := _aligned(model, *each, style)).distance <= WORST_DISTANCE]
    if not clips:
        return KokoroVoice({}, timbre, torch.tensor([1.0, 0.0]), torch.tensor(1.0))
    steps = min(steps, MOST_PASSES * sum(len(clip.frames) for clip in clips) // PIECE_FRAMES)
    return KokoroVoice(
        adapter=_train(model, clips, style, steps, on_progress),
        timbre=timbre,
        pitch_map=fit_pitch_map(
            torch.cat([clip.predicted_pitch for clip in clips]),
            torch.cat([clip.frames.pitch for clip in clips]),
        ),
        speed=torch.tensor(
            float(np.clip(1 / max(0.1, fmean(clip.stretch for clip in clips)), *SPEED_LIMITS))
        ),
    )


@torch.no_grad()
def _aligned(model: KokoroModel, audio: Audio, tokens: Sequence[int], style: Style) -> AlignedClip:
    predicted, _ = model.predict(tokens, style)
    synthetic = model.decode(predicted, style, {}).cpu()
    level_db = speech_level_db(frame_levels(Audio(synthetic.numpy(), RATE)))
    return align(torch.from_numpy(at_level(audio.at_rate(RATE), level_db).samples), predicted, synthetic)


def _train(
    model: KokoroModel,
    clips: Sequence[AlignedClip],
    style: Style,
    steps: int,
    on_progress: Callable[[float], None],
) -> Adapter:
    offsets, low_rank = _new_adapter(model.decoder)
    adapter, waves = offsets | low_rank, [clip.wave for clip in clips]
    spectral, texture = SpectralLoss(waves, model.decoder.device), TextureLoss(waves, model.decoder.device)
    groups = [
        {"params": offsets.values(), "lr": NORM_RATE},
        {"params": low_rank.values(), "lr": LOW_RANK_RATE},
    ]
    optimiser = torch.optim.Adam(groups, betas=(0.8, 0.99))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 5, 1, 1.5 * (1.02 - step / max(1, steps)))
    )
    draw = random.Random(0)
    for step in range(steps):
        (clip,) = draw.choices(clips, [len(each.frames) for each in clips])
        start = draw.randint(0, max(0, len(clip.frames) - PIECE_FRAMES))
        made = model.decode(clip.frames[start : start + PIECE_FRAMES], style, adapter)
        real = clip.wave[2 * HOP * start :][: len(made)]
        optimiser.zero_grad()
        (spectral(made, real) + TEXTURE_WEIGHT * texture(made, real)).backward()
        # One step that overflows must not spoil all the others.
        if torch.nn.utils.clip_grad_norm_(adapter.values(), 1.0).isfinite():
            optimiser.step()
        schedule.step()
        on_progress((step + 1) / steps)
    return adapter


def _new_adapter(decoder: Decoder) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The norms' offsets and the low-rank pairs, which as yet change nothing."""
    generator = torch.Generator().manual_seed(0)
    offsets = {name: torch.zeros(size) for name, size in decoder.norm_sizes.items()}
    low_rank = {}
    for name, conv in decoder.convs.items():
        if name.startswith(FRAME_BLOCKS) and name.endswith(("conv1", "conv2")):
            outputs, *inputs = conv.weight.shape
            down = torch.randn(RANK, *inputs, generator=generator)
            low_rank[f"{name}.down"] = down * down[0].numel() ** -0.5
            low_rank[f"{name}.up"] = torch.zeros(outputs, RANK, 1, 1)

    def trainable(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: each.to(decoder.device).requires_grad_() for name, each in tensors.items()}

    return trainable(offsets), trainable(low_rank)
