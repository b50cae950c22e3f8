from pathlib import Path

import numpy as np

from harda import load, read_recording
from harda.inference.folder import read_metrics
from harda.workflows import demo


def test_calibration_gains_on_the_other_arm_and_the_demo_raises_no_alarm(harda):
    result = harda("demo")
    metrics = read_metrics(Path("runs/demo"))
    other_arm = metrics["wearers"]["subject10"]
    assert other_arm["arm"] == "right" and other_arm["calibrated"] > other_arm["shipped"]
    assert "95% interval" in result.out and metrics["verdict"]["bouts"] == 5 * 7
    assert "Warning" not in result.out + result.err and "Check your data" not in result.err
    assert Path("runs/demo/report.html").read_text().count("<svg") == 5 * 3
    assert load("runs/demo").training_["source"] == [f"subject{number}" for number in (1, 2, 3, 4, 5)]
    assert "as shipped" in harda("inspect runs/demo").out


def test_the_tutorials_files_hold_the_wearers_samples_once_and_replace_nothing(harda):
    harda("demo --recordings tutorial")
    first, second = (read_recording(f"tutorial/{name}.csv") for name in ("first", "second"))
    whole = [each.signal for each in demo.exercises("subject10")]
    assert first.labels is None and second.labels is None
    assert len(first.signal) + len(second.signal) == sum(map(len, whole))
    np.testing.assert_allclose(second.signal[-100:], whole[-1][-100:], atol=1e-3)
    assert len(list(Path("tutorial/team").glob("*/*.csv"))) == 5 * 7
    assert "already exists" in harda("demo --recordings tutorial", fails=True).err
