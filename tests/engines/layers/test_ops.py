"""Each of a CPU's fast operations against its definition in torch, which is what a card runs."""

from functools import partial

import pytest
import torch

from besttake.engines.layers import cpu_kernels, dac, ops
from besttake.engines.layers.spectral import as_spectral
from besttake.engines.layers.transformer import rope, rope_frequencies
from besttake.models import cuda
from besttake.models.checkpoint import Affine

NO_BF16 = pytest.mark.skipif(not cuda.has_native_bf16("cpu"), reason="this processor has no bf16")


@pytest.fixture(params=[torch.float32, pytest.param(torch.bfloat16, marks=NO_BF16)], ids=str)
def check(request, monkeypatch):
    """Calls a function on random tensors of those shapes, on three threads, and by definition in fp64."""
    dtype, generator = request.param, torch.Generator().manual_seed(0)
    monkeypatch.setattr(cpu_kernels, "THREAD_ELEMENTS", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)

    def compare(function, *shapes):
        tensors = [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]
        fast = function(*tensors)
        with monkeypatch.context() as patch:
            for module in (ops, dac):
                patch.setattr(module, "has_cpu_kernels", lambda _: False)
            exact = function(*(tensor.double() for tensor in tensors))
        assert (fast.dtype, fast.shape) == (dtype, exact.shape)
        assert (fast - exact).abs().max() < (1e-5 if dtype == torch.float32 else 1e-2) * exact.abs().max()

    return compare


@pytest.mark.parametrize("pack", [ops.packed, torch.clone])
def test_a_product(check, pack):
    check(lambda x, weight: ops.linear(x, pack(weight)), (2, 5, 40), (24, 40))
    check(lambda x, weight, *rest: ops.linear(x, pack(weight), *rest), (5, 40), (24, 40), (24,), (5, 24))


def test_a_norm(check):
    check(partial(ops.rms_norm, eps=0.1), (7, 100), (100,))


@pytest.mark.parametrize("is_normalised", [True, False])
def test_a_rotation(check, is_normalised):
    def rotate(x, gain):
        rotation = rope(37 * torch.arange(7), rope_frequencies(16, 1e4), x.dtype, gain=1.2)
        return ops.rotate_heads(x, slice(4, 6), gain if is_normalised else None, 0.1, rotation)

    check(rotate, (7, 8, 16), (16,))


@pytest.mark.parametrize("scale", [1, 256])
def test_a_gate(check, scale):
    check(lambda x: ops.swiglu(scale * x), (7, 100))


@pytest.mark.parametrize("is_present", [None, torch.tensor([True, False, True, False])])
def test_a_snake(check, is_present):
    check(lambda x, frequency, gain: ops.snake(x, 16 * frequency, gain, is_present), (28, 50), (50,), (50,))


@pytest.mark.parametrize("is_causal", [True, False])
@pytest.mark.parametrize("inputs", [1, 12])
def test_a_dilated_convolution(check, is_causal, inputs):
    check(lambda x, *layer: dac.convolve(x, Affine(*layer), 9, is_causal), (100, 12), (12, 7, inputs), (12,))


@pytest.mark.parametrize("is_causal", [True, False])
@pytest.mark.parametrize("dilation", dac.DILATIONS)
def test_a_convolution_in_the_frequency_domain(check, is_causal, dilation):
    def convolve(x, *layer):
        weights = Affine(*layer) if x.dtype == torch.float64 else as_spectral(Affine(*layer))
        return dac.convolve(x, weights, dilation, is_causal)

    check(convolve, (101, 12), (10, 7, 12), (10,))


@pytest.mark.parametrize("sharpness", [1, 64])
def test_attention_to_a_cache(check, sharpness):
    lengths = torch.tensor([1, 70, 17, 33], dtype=torch.int32)

    def attend(queries, keys, values):
        return ops.attend_cached(sharpness * queries, keys, values, lengths)

    check(attend, (4, 4, 16), (4, 70, 2, 16), (4, 70, 2, 16))


@pytest.mark.parametrize("window", [None, 8])
def test_causal_attention(check, window):
    check(lambda x: ops.causal_attention([1, 30, 8, 9], window, x)(*x.split([4, 2, 2], 1)), (48, 8, 16))


def test_what_is_not_filled_is_not_read_and_a_nan_that_is_comes_through():
    keys = torch.ones(2, 4, 2, 16)
    keys[:, 2] = torch.nan
    attended = ops.attend_cached(torch.ones(2, 4, 16), keys, torch.ones_like(keys), torch.tensor([2, 3]))
    assert attended[0].tolist() == [1] * 64
    assert attended[1].isnan().all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_nan_reaches_the_audio_where_the_checks_can_see_it(dtype):
    x, ones = torch.full((2, 32), torch.nan, dtype=dtype), torch.ones(32, dtype=dtype)
    for result in (ops.snake(x, ones, ones), ops.swiglu(x), ops.rms_norm(x, ones, 1e-6)):
        assert result.isnan().all()
