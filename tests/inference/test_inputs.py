import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import load
from harda.inference.inputs import read_for_model

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def info():
    """Of a released model, as if it took one accelerometer."""
    info = load(RELEASED / "format1").info_
    facts = {"shape": (3, 32), "channels": ("acc_x", "acc_y", "acc_z"), "units": ("g",) * 3, "rate_hz": 50.0}
    return info.model_copy(update={"spec": info.spec.model_copy(update=facts)})


def sensorlog():
    """An iPhone on its back."""
    times = np.arange(300) / 50
    table = pd.DataFrame({"loggingTime(txt)": pd.to_datetime(1.7e9 + times, unit="s")})
    table["accelerometerTimestamp_sinceReboot(s)"] = 9000 + times
    columns = [f"accelerometerAcceleration{axis}(G)" for axis in "XYZ"]
    table[columns] = np.random.default_rng(0).normal([0, 0, -1], 0.02, (300, 3))
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("version", "options", "z"), [(1, {}, -1), (2, {}, -1), (2, {"as_in": "latest"}, 1), (3, {}, 1)]
)
def test_a_released_model_gets_a_devices_file_as_it_learned_it(info, version, options, z):
    Path("a.csv").write_text(sensorlog())
    (recording,) = read_for_model("a.csv", info.model_copy(update={"trained_in_format": version}), options, [])
    assert recording.signal[:, 2].mean() == pytest.approx(z, abs=0.01)


def test_a_zip_may_hold_several_recordings(info):
    with zipfile.ZipFile("week.zip", "w") as archive:
        for day in ("monday", "tuesday"):
            archive.writestr(f"{day}.csv", sensorlog())
    assert [Path(each.name).name for each in read_for_model("week.zip", info, {}, [])] == ["monday.csv", "tuesday.csv"]
