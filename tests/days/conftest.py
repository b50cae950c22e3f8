"""Simulated wearers, whose activity is known at every moment, and a small model that tells their activities apart."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harda

RATE_HZ = 4
_GRAVITY = {"sit": (0.8, 0, 0.6), "walk": (0, 1, 0), "fall": (-0.6, -0.8, 0), "off": (0, 0, 1)}
_NOISE = {"sit": 0.04, "walk": 0.3, "fall": 0.6, "off": 0.004}


def signal_of(activities):
    names, codes = np.unique(activities, return_inverse=True)
    gravity, noise = (np.array([values[name] for name in names])[codes] for values in (_GRAVITY, _NOISE))
    return gravity + noise[:, None] * np.random.default_rng(0).normal(size=gravity.shape)


def fitted():
    activities = np.repeat(["sit", "walk", "fall"] * 4, [1200, 1200, 80] * 4)
    signal, starts = signal_of(activities).T, np.arange(0, len(activities) - 16, 16)
    windows = np.stack([signal[:, start : start + 32] for start in starts[:-1]])
    facts = {"channels": "acc_x,acc_y,acc_z", "units": "g,g,g", "rate_hz": RATE_HZ, "stride": 16}
    model = harda.Adapter(steps=60, backbone="tiny", options={"members": 1}, events=["fall"], **facts)
    return model.fit(windows, activities[starts[:-1] + 16])


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    fitted().save(path := tmp_path_factory.mktemp("days") / "run")
    return path


@pytest.fixture(scope="session")
def simulate():
    def table(start, *bouts):
        """`bouts` are pairs of an activity, "off" or "gap", and its minutes. `time` is Unix time."""
        names, minutes = zip(*bouts, strict=True)
        activities = np.repeat(names, np.rint(60 * RATE_HZ * np.array(minutes)).astype(int))
        rows = np.flatnonzero(activities != "gap")
        frame = pd.DataFrame(signal_of(activities[rows]).round(3), columns=[f"acc_{axis} (g)" for axis in "xyz"])
        frame.insert(0, "time", pd.Timestamp(start).timestamp() + rows / RATE_HZ)
        return frame

    return table


@pytest.fixture(scope="session")
def write(simulate):
    def to_file(path, start, *bouts):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        simulate(start, *bouts).to_csv(path, index=False)

    return to_file
