from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import HardaError
from harda.data_prep import prepare


def test_hapt_keeps_windows_inside_the_six_activities_and_tests_on_later_experiments():
    for experiment in (9, 10):
        for sensor, sign in (("acc", 1), ("gyro", -1)):
            np.savetxt(f"{sensor}_exp{experiment:02}_user05.txt", sign * np.arange(1, 601).repeat(3).reshape(600, 3))
    # Rows count from 1 and include the last, so 65-192 holds one window and 194-383 none. Code 7 is a transition.
    Path("labels.txt").write_text("9 5 4 65 192\n9 5 1 194 383\n9 5 7 385 600\n10 5 6 1 192\n")
    dataset = prepare("hapt", ".")
    assert dataset.labels("subject5", "train").tolist() == ["SITTING"]
    assert np.asarray(dataset.windows("subject5", "train"))[0, :, 0].tolist() == [65] * 3 + [-65] * 3
    assert dataset.labels("subject5", "test").tolist() == ["LAYING"] * 2
    Path("labels.txt").write_text("9 5 13 1 100\n")
    with pytest.raises(HardaError, match="unknown label code 13"):
        prepare("hapt", ".", force=True)


def test_motionsense_adds_gravity_and_splits_by_trial():
    sensors = {"gravity": 1, "rotationRate": 10, "userAcceleration": 100}
    row = {f"{name}.{axis}": size * place for name, size in sensors.items() for place, axis in enumerate("xyz", 1)}
    for folder in ("jog_9", "dws_11"):
        Path(folder).mkdir()
        pd.DataFrame([{"attitude.roll": 0} | row] * 200).to_csv(f"{folder}/sub_3.csv")
    dataset = prepare("motionsense", ".")
    assert np.asarray(dataset.windows("subject3", "train"))[0, :, 0].tolist() == [101, 202, 303, 10, 20, 30]
    assert dataset.labels("subject3", "train").tolist() == ["jogging"] * 2
    assert dataset.labels("subject3", "test").tolist() == ["downstairs"] * 2


@pytest.mark.parametrize(("name", "subjects"), [("hapt", 10), ("motionsense", 8)])
def test_the_real_files_have_every_class_and_gravity(real_data, name, subjects):
    dataset = prepare(name, real_data / f"{name}.zip")
    assert dataset.counts().shape == (6, 2 * subjects)
    assert (dataset.counts() > 0).all(axis=None)
    acceleration = np.asarray(dataset.windows("subject2", "train"))[:, :3]
    assert np.median(np.linalg.norm(acceleration, axis=1)) == pytest.approx(1, abs=0.1)
