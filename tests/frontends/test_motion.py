import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from harda.data.sensors import IMU_CHANNELS
from harda.data.windows import WindowSpec
from harda.frontends import FRONTENDS

WORN = WindowSpec(shape=(6, 128), channels=IMU_CHANNELS)
WIFI = WindowSpec(shape=(12, 200), rate_hz=100, modality="csi")


def fitted(name, spec, windows):
    frontend = FRONTENDS[name](spec)
    frontend.fit(windows)
    return frontend


def test_heading_is_the_same_however_the_device_is_turned(watch):
    windows = torch.from_numpy(watch("left", every=40)[0])
    turn = torch.tensor(np.kron(np.eye(2), Rotation.from_euler("xyz", [1, 2, 3]).as_matrix()), dtype=torch.float32)
    heading = fitted("heading", WORN, windows)
    torch.testing.assert_close(heading(turn @ windows)[:, :-3], heading(windows)[:, :-3], atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["shape", "heading", "spectra"])
def test_units_and_column_order_make_no_difference(watch, name):
    windows = torch.from_numpy(watch("left", every=40)[0])
    order, factors = [5, 0, 3, 2, 4, 1], torch.tensor([9.81] * 3 + [57.3] * 3)[:, None]
    other, spec = (factors * windows)[:, order], WORN.model_copy(update={"channels": [IMU_CHANNELS[i] for i in order]})
    torch.testing.assert_close(
        fitted(name, spec, other)(other), fitted(name, WORN, windows)(windows), atol=1e-3, rtol=0
    )
    assert fitted(name, WORN, 0 * windows)(0 * windows).isfinite().all()


@pytest.mark.parametrize("name", ["doppler", "doppler-power", "lags"])
def test_wifi_front_ends_drop_the_static_channel_and_keep_the_motion(name):
    noise, frontend = torch.randn(1, 12, 200, generator=torch.Generator().manual_seed(0)), FRONTENDS[name](WIFI)
    room = torch.linspace(5, 30, 12)[:, None]
    torch.testing.assert_close(frontend(noise.flip(1) + room), frontend(noise), atol=0.01, rtol=0)
    moving = noise + 10 * torch.sin(torch.arange(200) * 2 * torch.pi * 9.4 / 100) * (torch.arange(200) > 100)
    assert frontend(moving)[0, 2, -3] > frontend(moving)[0, 2, 3] + 1  # the third frequency is 9.4 Hz
