import numpy as np
import pytest
import torch

from harda import augment
from harda.data.sensors import devices


def test_scaling_draws_one_gain_for_each_window_and_channel():
    gains = augment.scale(torch.ones(2000, 3, 5), np.random.default_rng(0), 0.1)
    assert torch.equal(gains[..., 0], gains[..., 4])
    assert (gains.mean().item(), gains.std().item()) == pytest.approx((1, 0.1), abs=0.005)
    assert abs(np.corrcoef(gains[:, 0, 0], gains[:, 1, 0])[0, 1]) < 0.1


CHANNELS = [f"{place}_{sensor}_{axis}" for place in ("wrist", "hip") for sensor in ("acc", "gyro") for axis in "zyx"]


@pytest.mark.parametrize("mirror", [False, True])
def test_a_turn_is_one_that_a_real_device_could_make(mirror):
    windows = torch.randn(200, 13, 2, generator=torch.Generator().manual_seed(0))
    windows[:, 3:6] = torch.linalg.cross(windows[:, :3, :1], windows[:, :3, 1:], dim=1)  # an axis of rotation
    windows[:, 6:12] = windows[:, :6]
    turned = augment.turn(windows, np.random.default_rng(0), devices([*CHANNELS, "pulse"]), 20, mirror)
    torch.testing.assert_close(turned[:, :3].norm(dim=1), windows[:, :3].norm(dim=1))
    torch.testing.assert_close(turned[:, 3:6, :1], torch.linalg.cross(turned[:, :3, :1], turned[:, :3, 1:], dim=1))
    assert not torch.allclose(turned[:, :6], turned[:, 6:12])  # each device turns by itself
    assert torch.equal(turned[:, 12], windows[:, 12])
    assert ((turned[:, :3] * windows[:, :3]).sum(dim=1) > 0).all() != mirror


def test_warp_changes_the_speed_and_vigour_keeps_the_mean():
    ramp, rng = torch.arange(200.0).expand(1000, 2, 200), np.random.default_rng(0)
    warped = augment.warp(ramp, rng, 0.1)
    speeds = (warped[:, 0, 120] - warped[:, 0, 80]) / 40
    assert speeds.log().std() == pytest.approx(0.1, abs=0.01)
    assert (warped[:, 0, 100] - 100).abs().max() == pytest.approx(30, abs=1)
    stronger = augment.vigour(ramp, rng, 0.2)
    torch.testing.assert_close(stronger.mean(dim=2), ramp.mean(dim=2))
    assert (stronger.std(dim=2) / ramp.std(dim=2)).log().std() == pytest.approx(0.2, abs=0.02)


def test_narrow_band_keeps_a_third_of_the_subcarriers():
    kept = augment.narrow_band(torch.arange(90.0).view(1, 90, 1).expand(500, 90, 1), np.random.default_rng(0))
    assert ((kept.amax(dim=1) - kept.amin(dim=1)) == 29).all()
    assert (kept.min(), kept.max()) == (0, 89)
