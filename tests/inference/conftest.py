import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from harda import Adapter
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS


@pytest.fixture(scope="session")
def day():
    """A simulated minute at 50 Hz in g and rad/s: walking upright, then sitting."""

    def make(seed=1, rate_hz=50):
        times = np.arange(60 * rate_hz) / rate_hz
        walking = (times < 30)[:, None]
        signal = np.sin(2 * np.pi * 1.8 * times[:, None] + np.arange(6)) * np.where(walking, 0.4, 0.03)
        signal[:, :3] += np.where(walking, [0.1, 1, 0.1], [0.7, 0.2, 0.7])
        signal += np.random.default_rng(seed).normal(0, 0.02, signal.shape)
        return pd.DataFrame(signal, columns=IMU_CHANNELS).assign(time=times)

    return make


@pytest.fixture(scope="session")
def worn(day):
    windows = sliding_window_view(day(0).to_numpy()[:, :6], 100, axis=0)[::50]
    facts = {"channels": IMU_CHANNELS, "units": IMU_UNITS, "rate_hz": 50, "stride": 50}
    return Adapter(recipe="paper", steps=30, **facts).fit(windows, np.where(np.arange(59) < 30, "walk", "sit"))
