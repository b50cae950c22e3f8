"""On simulated files in the published layout."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import HardaError
from harda.data_prep import prepare

DEVICES = {"nexus4_1": (200, 1424696600 * 10**9), "s3_2": (100, 92 * 10**12), "gear_1": (50, 10**13)}


def rows(person, device, seconds=64):
    """x is the time of day in hundreds of seconds, as g; stamps arrive in bursts; `null` parts the two activities."""
    rate_hz, zero = DEVICES[device]
    times = np.arange(seconds * rate_hz) / rate_hz
    clocks = {"Arrival_Time": 1424696600_000 + (times // 0.02 * 20).astype(int)}
    clocks["Creation_Time"] = zero + (times * 1e9).astype(int)
    names = {"User": person, "Model": device[:-2], "Device": device}
    labels = np.select([times < 25, times < 30], ["stand", "null"], "bike")
    return pd.DataFrame(clocks | {"x": 0.0980665 * times, "y": 0, "z": 9.80665} | names | {"gt": labels})


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    Path("set/Activity recognition exp").mkdir(parents=True)
    for kind, devices in (("Phones", ["nexus4_1", "s3_2"]), ("Watch", ["gear_1"])):
        table = pd.concat([rows(person, device) for person in "ag" for device in devices])
        table.to_csv(f"set/Activity recognition exp/{kind}_accelerometer.csv", index_label="Index")


def test_by_person_no_moment_is_test_data_on_one_phone_and_train_data_on_another():
    with zipfile.ZipFile("uci.zip", "w") as outer:
        outer.write(shutil.make_archive("Activity recognition exp", "zip", "set"), "Activity recognition exp.zip")
    dataset = prepare("hhar", "uci.zip")
    assert (dataset.domains, dataset.info.spec.shape, dataset.info.spec.rate_hz) == (["a", "g"], (3, 128), 50)
    train, test = (np.asarray(dataset.windows("a", split)) for split in ("train", "test"))
    assert len(test) == 2 * 14  # two phones, from 40 to 60 s
    assert (100 * test[:, 0].min(), 100 * test[:, 0].max()) == pytest.approx((40, 59.2), abs=0.05)
    assert not (np.abs(100 * train[:, 0] - 50) < 9.95).any()
    np.testing.assert_allclose(np.diff(test[:, 0]), 0.02 / 100, atol=2e-6)
    np.testing.assert_allclose(test[:, 2], 1, atol=1e-5)
    labels = dataset.labels("a", "train")
    assert 100 * train[labels == "stand", 0].max() < 25 < 30 < 100 * train[labels == "bike", 0].min()


@pytest.mark.parametrize(("by", "domains"), [("device", sorted(DEVICES)), ("model", ["gear", "nexus4", "s3"])])
def test_by_device_whole_people_are_held_out(by, domains):
    dataset = prepare("hhar", "set", by=by)
    assert dataset.domains == domains
    assert dataset.counts().sum().tolist() == [18 + 25] * 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(",bike", ",swim", "'swim' is none of"), ("Creation_Time", "Time", "Creation_Time"), (",0,9.8", ",x,9.8", "'x'")],
)
def test_a_changed_file_is_named(old, new, message):
    path = Path("set/Activity recognition exp/Phones_accelerometer.csv")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(HardaError, match=f"Phones_accelerometer.csv.*{message}"):
        prepare("hhar", "set")
