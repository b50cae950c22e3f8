import pytest
import torch

from harda.data.windows import WindowSpec
from harda.frontends import FRONTENDS


def tone(hz, rate_hz):
    return torch.sin(2 * torch.pi * hz * torch.arange(rate_hz) / rate_hz).view(1, 1, -1)


def test_decimation_keeps_slow_motion_and_removes_what_would_alias():
    decimate = FRONTENDS["decimate"](WindowSpec(shape=(1, 1000), rate_hz=1000))
    output = decimate(30 + tone(5, 1000) + tone(60, 1000))
    torch.testing.assert_close(output[..., 3:-3], 30 + tone(5, 50)[..., 3:-3], atol=0.02, rtol=0)
    assert (output - 30).abs().max() < 1.5


@pytest.mark.parametrize(("rate_hz", "samples"), [(30, 30), (99, 99), (100, 50), (140, 70), (1000, 50)])
def test_decimation_ends_between_50_and_100_hz(rate_hz, samples):
    decimate = FRONTENDS["decimate"](WindowSpec(shape=(1, rate_hz), rate_hz=rate_hz))
    assert decimate(tone(1, rate_hz)).shape == (1, 1, samples)


@pytest.mark.parametrize(("rate_hz", "samples"), [(100, 100), (150, 100), (1000, 1013)])
def test_decimation_is_the_plain_convolution_with_the_stored_taps(rate_hz, samples):
    decimate = FRONTENDS["decimate"](WindowSpec(shape=(3, samples), rate_hz=rate_hz))
    windows = 30 + torch.randn(2, 3, samples, generator=torch.Generator().manual_seed(0))
    mean, factor = windows.mean(dim=-1, keepdim=True), rate_hz // 50
    expected = mean + torch.conv1d(windows - mean, decimate.taps, None, factor, 4 * factor, groups=3)
    torch.testing.assert_close(decimate(windows), expected)
