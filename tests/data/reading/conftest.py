from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest


class Wearer:
    """Simulated sensors whose readings are known at any time, and files that hold them."""

    start = 1_718_440_200  # 2024-06-15 08:30:00 UTC
    units = {"acc": "g", "linear_acc": "g", "gravity": "g", "gyro": "rad/s", "mag": "ut"}  # noqa: RUF012

    def truth(self, kind, times):
        """(samples, 3), in the unit that harda stores."""
        swing = np.sin(2 * np.pi * np.multiply.outer(times, [1.1, 1.3, 0.9]) + [0.3, 1, 2])
        gravity = np.array([0.6, 0, 0.8]) + 0 * swing
        return {
            "acc": gravity + 0.25 * swing,
            "linear_acc": 0.25 * swing,
            "gravity": gravity,
            "gyro": 1.5 * swing[:, ::-1],
            "mag": np.array([18, -5, 42]) + 4 * swing,
        }[kind]

    def lines(self, row, times, sep=",", **more):
        """`row` is a format. A vector's field, such as {ms2} or {dps}, gives three cells."""
        acc, linear, gravity, gyro, mag = (self.truth(kind, times) for kind in self.units)
        vectors = {"g": acc, "ms2": 9.80665 * acc, "mg": 1000 * acc, "rad": gyro, "dps": np.degrees(gyro), "ut": mag}
        vectors |= {"gauss": mag / 100, "linear_g": linear, "linear": 9.80665 * linear, "gravity_g": gravity}
        vectors |= {"gravity": 9.80665 * gravity, "upside_down": -acc} | more
        used = {name: values for name, values in vectors.items() if f"{{{name}}}" in row}
        zero = datetime.fromtimestamp(self.start, UTC)
        for n, seconds in enumerate(times):
            cells = {
                name: sep.join(f"{value:.5f}" for value in np.atleast_1d(values[n])) for name, values in used.items()
            }
            us = round(1e6 * seconds)
            clocks = {"n": n, "s": us / 1e6, "ms": us // 1000, "us": us, "ns": 1000 * us, "boot_ns": 10**12 + 1000 * us}
            clocks |= {"epoch": self.start + us / 1e6, "epoch_ms": 1000 * self.start + us // 1000}
            clocks |= {"epoch_ns": 10**9 * self.start + 1000 * us, "at": zero + timedelta(microseconds=us)}
            clocks |= {"arrived": zero + timedelta(seconds=(seconds // 0.5 + 1) * 0.5), "milli": us // 1000 % 1000}
            clocks["days"] = 25_569 + clocks["epoch"] / 86_400
            yield row.format(**cells, **clocks)

    def write(self, name, top, row, rate_hz=50, seconds=6, sep=",", **more):
        times = np.arange(round(seconds * rate_hz)) / rate_hz
        return self.save(name, *([top] if top else []), *self.lines(row, times, sep, **more))

    def save(self, name, *lines):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    def check(self, recording, rate_hz=50, seconds=6, tolerance=0.02, **sensors):
        """Each sensor is given as its kind, or as its kind and the factor that it keeps for want of a stated unit."""
        assert recording.rate_hz == pytest.approx(rate_hz, rel=0.01)
        assert len(recording.signal) / recording.rate_hz == pytest.approx(seconds, abs=0.15)
        first = recording.stretches[0]
        spans = recording.spans()
        times = np.concatenate(
            [start - first + np.arange(stop - row) / recording.rate_hz for row, stop, start in spans]
        )
        for name, expected in sensors.items():
            kind, factor = (expected, None) if isinstance(expected, str) else expected
            assert f"{name}_x" in recording.channels
            columns = [recording.channels.index(f"{name}_{axis}") for axis in "xyz"]
            assert {recording.units[column] for column in columns} == {"" if factor else self.units[kind]}
            truth = self.truth(kind, times)
            error = recording.signal[:, columns] / (factor or 1) - truth
            assert np.abs(error[3:-3]).max() < tolerance * np.abs(truth).max(), name


@pytest.fixture(scope="session")
def wearer():
    return Wearer()
