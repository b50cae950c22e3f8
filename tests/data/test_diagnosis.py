import json

import numpy as np
import pandas as pd
import pytest

from harda.data.diagnosis import mistakes
from harda.data.sensors import IMU_CHANNELS
from harda.data.windows import WindowSpec

SPEC = WindowSpec(shape=(6, 128), channels=IMU_CHANNELS)


def times(*factors):
    return lambda x: x * np.array(factors, np.float32)[:, None]


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda x: x, None),
        (times(9.81, 9.81, 9.81, 1, 1, 1), "Units: acc is about 9.81 times as large in the target"),
        (times(1, 1, 1, 57.3, 57.3, 57.3), "Units: gyro is about 57.3 times"),
        (
            times(-1, 1, 1, 1, 1, 1),
            "Axes: acc seems to have a flipped axis: the target's (x, y, z) is like the source's (-x, y, z)",
        ),
        (lambda x: x[:, [1, 0, 2, 3, 4, 5]], "Axes: acc seems to have swapped axes"),
        (lambda x: x - x.mean(axis=2, keepdims=True), "Gravity: acc holds it in the source only"),
        (times(1, 1, 1, 1, 0, 1), "Dead channel: gyro_y never changes in the target"),
    ],
)
def test_a_mistake_between_real_people_is_named_and_nothing_else(watch, spoil, expected):
    found = mistakes(watch("left")[0], spoil(watch("left", "test")[0]), SPEC)
    assert [each[: len(expected or "")] for each in found] == [expected] * bool(expected)


def test_adapt_names_a_mistake_before_it_trains(store, arrays, harda):
    arrays["x"][arrays["domain"] == "c"] *= 9.81 / 2
    store(arrays)
    err = harda("adapt --source a --target c --steps 2").err
    assert err.startswith("Check your data. Units: the signal is about 9.81 times")


def test_inspect_finds_gaps_clipping_and_a_dead_channel(harda):
    seconds = np.r_[0:500, 700:1200] / 50
    wave = np.sin(seconds * 1.3) * 2.3
    pd.DataFrame({"t": seconds, "ax": wave.clip(-2, 2), "ay": wave, "az": 0.0}).to_csv("file.csv", index=False)
    facts = json.loads(harda("inspect file.csv --json").out)
    assert (facts["rate_hz"], facts["samples"], facts["dead"]) == (50, 1000, ["acc_z"])
    assert facts["gaps"] == [pytest.approx({"start": 9.98, "seconds": 4.02})]
    assert facts["clipping"] == pytest.approx({"acc_x": np.mean(np.abs(wave) >= 2)})


def test_inspect_on_a_data_set_and_a_run(dataset, harda):
    assert json.loads(harda("inspect data/arrays.h5 --json").out)["windows"]["b"]["test"] == {
        "fast": 10,
        "mid": 10,
        "slow": 10,
    }
    harda("adapt --source a --target b --steps 2 --out run")
    assert "source only" in harda("inspect run").out
    assert "No such file" in harda("inspect nothing.csv", fails=True).err
