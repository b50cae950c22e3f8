"""Finding a turn where the activities are mirror images of each other, as the two sides of a mouth are."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from harda import Adapter

POSTURES = {"left": (0, 0.8, 0.6), "right": (0, -0.8, 0.6), "forward": (1, 0, 0), "down": (0, 0, -1)}
CYCLES = {"left": 3, "right": 3, "forward": 6, "down": 9}
LABELS = np.repeat(list(POSTURES), 30)


def windows(seed):
    """Each activity shakes the device along gravity. Only the sign of y tells left from right."""
    rng, time = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 32, endpoint=False)
    shaking = np.array([1 + 0.3 * np.sin(CYCLES[label] * time + rng.uniform(0, 7)) for label in LABELS])
    gravity = np.array([POSTURES[label] for label in LABELS])
    return gravity[..., None] * shaking[:, None] + rng.normal(0, 0.03, (len(LABELS), 3, 32))


@pytest.fixture(scope="module")
def shipped():
    adapter = Adapter(channels=["acc_x", "acc_y", "acc_z"], modality="imu", steps=80, options={"members": 2})
    return adapter.fit(windows(0), LABELS)


@pytest.mark.parametrize("seed", range(6))
def test_a_rotated_device_is_not_taken_for_a_mirrored_one_that_swaps_left_and_right(shipped, seed):
    axis = np.random.default_rng(seed).normal(size=3)
    rotation = Rotation.from_rotvec(150 * axis / np.linalg.norm(axis), degrees=True).as_matrix()
    assert shipped.calibrate(rotation @ windows(1)).score(rotation @ windows(2), LABELS) > 0.9
