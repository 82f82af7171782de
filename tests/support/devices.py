import os

import pytest
import torch

from tests.support.simulated_card.cards import VARIABLE

IS_SIMULATED = VARIABLE in os.environ
CARD_SIZE = "tiny" if IS_SIMULATED else "full"
"""Of the checkpoints for a card. A simulated one computes on the CPU."""

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA card")
CARD = pytest.param("cuda", marks=[pytest.mark.gpu, needs_cuda])
"""A parameter for a test that takes a device."""


def not_simulated(what):
    return pytest.mark.skipif(IS_SIMULATED, reason=f"the simulated card lacks {what}")
