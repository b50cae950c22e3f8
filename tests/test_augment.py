import numpy as np
import pytest
import torch

from harda import augment


def test_scaling_draws_one_gain_for_each_window_and_channel():
    gains = augment.scale(torch.ones(2000, 3, 5), np.random.default_rng(0), 0.1)
    assert torch.equal(gains[..., 0], gains[..., 4])
    assert (gains.mean().item(), gains.std().item()) == pytest.approx((1, 0.1), abs=0.005)
    assert abs(np.corrcoef(gains[:, 0, 0], gains[:, 1, 0])[0, 1]) < 0.1
