import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from besttake.engines.layers import dac, ops
from besttake.models import cuda
from tests.support.devices import CARD


@pytest.fixture
def fake_card(monkeypatch):
    if not torch.backends.cuda.is_built():
        pytest.skip("a torch without CUDA cannot fake a card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    monkeypatch.setattr(torch.backends.cuda, "is_flash_attention_available", lambda: True)
    monkeypatch.setattr(cuda, "upload", lambda array, device: torch.from_numpy(array).to(device))
    with FakeTensorMode(allow_non_fake_inputs=True):
        yield


@pytest.fixture(params=[CARD, pytest.param("cpu", marks=pytest.mark.engines)])
def device(request, monkeypatch):
    """For the fast paths. A CPU gets a card's shapes and operations, so that these tests are tested."""
    monkeypatch.setattr(cuda, "wants_fixed_shapes", lambda _: True)
    for module in (ops, dac):
        monkeypatch.setattr(module, "has_cpu_kernels", lambda _: False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return request.param
