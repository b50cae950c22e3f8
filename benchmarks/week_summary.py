"""Time and memory of `summarise` on simulated .cwa files of three axes at 100 Hz, worn throughout.

One week is labelled by the default model of five members, with windows of 2 s, one a second. Its training is cut short.
Whether memory grows from one week to ten is measured with one member and a window every 2 s, to save time.

python benchmarks/week_summary.py
"""

import tempfile
from pathlib import Path

import numpy as np
from measure import measure
from week_size import write_cwa

import harda

WEEK_SECONDS, TRUE_HZ = 7 * 86_400, 100.4


def acceleration(times: np.ndarray) -> np.ndarray:
    """Five minutes each of a slow, a middling and a fast swing, in turn."""
    hertz = np.array([0.5, 1.8, 2.9])[(times // 300 % 3).astype(int)]
    swing = 0.2 * hertz[:, None] * np.sin(2 * np.pi * (hertz * times)[:, None] + np.arange(3))
    return swing + np.random.default_rng(0).normal([0.6, 0, 0.8], 0.02, swing.shape)


def train(run: Path, stride: int, **options: int) -> None:
    signal, starts = acceleration(np.arange(900 * 50) / 50).T, np.arange(0, 900 * 50 - 100, stride)
    windows = np.stack([signal[:, start : start + 100] for start in starts])
    model = harda.Adapter(
        steps=100, channels="acc_x,acc_y,acc_z", units="g,g,g", rate_hz=50, stride=stride, options=options
    )
    model.fit(windows, np.array(["slow", "middling", "fast"])[starts // (300 * 50)]).save(run)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        default, light, cohort = (Path(scratch, name) for name in ("default", "light", "cohort"))
        train(default, stride=50)
        train(light, stride=100, members=1)
        cohort.mkdir()
        write_cwa(week := cohort / "0.cwa", int(WEEK_SECONDS * TRUE_HZ) // 80 * 80, TRUE_HZ, acceleration)
        for person in range(1, 10):
            (cohort / f"{person}.cwa").hardlink_to(week)
        for weeks, run, path in ((1, default, week), (1, light, week), (10, light, cohort)):
            print(f"{weeks} week(s), {run.name} model", end=": ", flush=True)
            measure("summarise", run, path, "--out", Path(scratch, f"{run.name}{weeks}"), "--zone", "Europe/Berlin")
