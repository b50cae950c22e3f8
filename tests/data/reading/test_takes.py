"""Tables in which a row is a whole take. All signals are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording
from harda.data_prep import prepare

TAKES = np.random.default_rng(0).normal([0, 0, 1], 0.1, (12, 40, 3)).round(4)
LABELS = ["flick", "wave"] * 6


def table(form):
    names = [form.format(axis, step) for step in range(40) for axis in "xyz"]
    return pd.DataFrame(TAKES.reshape(12, -1), columns=names)


@pytest.mark.parametrize("form", ["a{}{}", "acc_{}_{}", "acc{}[{}]"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_numbered_axes_are_the_samples_of_a_take(form, is_sorted):
    frame = table(form).assign(label=LABELS, timestamp=5000 * np.arange(12), peak=TAKES.max(axis=(1, 2)))
    (frame.sort_index(axis=1) if is_sorted else frame).to_csv("takes.csv", index=False)
    with pytest.raises(HardaError, match="states no rate"):
        read_recording("takes.csv")
    recording = read_recording("takes.csv", input_rate=20)
    assert recording.channels == ("acc_x", "acc_y", "acc_z") and list(recording.stretches) == [*range(0, 480, 40)]
    np.testing.assert_allclose(recording.signal, TAKES.reshape(-1, 3), atol=1e-5)
    assert [recording.classes[code] for code in recording.labels] == list(np.repeat(LABELS, 40))


def test_with_no_header_the_columns_of_one_sample_repeat():
    table("a{}{}").to_csv("takes.csv", index=False, header=False)
    with pytest.raises(HardaError, match="If each row is a whole take"):
        read_recording("takes.csv")
    with pytest.raises(HardaError, match="has 120 columns, but --columns names 7"):
        read_recording("takes.csv", input_rate=20, columns="acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z,-")
    recording = read_recording("takes.csv", input_rate=20, columns="acc_x,acc_y,acc_z")
    np.testing.assert_allclose(recording.signal, TAKES.reshape(-1, 3), atol=1e-5)


def test_the_study_file_needs_only_the_rate():
    Path("set").mkdir()
    table("a{}{}").assign(label=LABELS, subject=np.repeat(["anna", "ben"], 6)).to_csv("set/all.csv", index=False)
    with pytest.raises(HardaError, match="states no rate"):
        prepare("recordings", "set")
    study = Path("study.toml")
    study.write_text(study.read_text(encoding="utf-8").replace("# input_rate = 50", "input_rate = 20"), "utf-8")
    dataset = prepare("recordings", "set", study=study)
    assert list(dataset.domains) == ["anna", "ben"] and dataset.info.spec.shape == (3, 38)


@pytest.mark.parametrize(("form", "count"), [("acc_{}_{}", 17), ("{}{}", 33), ("pressure_{}{}", 30)])
def test_the_devices_of_a_suit_and_other_numbered_columns_stay_channels(form, count):
    frame = table(form).iloc[:, : 3 * count].assign(time=np.arange(12) / 50)
    assert read_recording(frame).signal.shape == (12, 3 * count)
