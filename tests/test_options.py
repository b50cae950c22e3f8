"""What is text on the command line may be the same text in Python."""

from pathlib import Path

import numpy as np
import pytest

from harda import Adapter, HardaError, read_recording


def test_reading_options_as_text():
    rows = (f"{step / 50}\t{subject}\t0\t0\t9.80665\n" for subject in (7, 8) for step in range(50 * subject))
    Path("rest.txt").write_text("t\tsubject\tacc_x\tacc_y\tacc_z\n" + "".join(rows))
    recording = read_recording("rest.txt", delimiter="tab", time_column=1, units="acc=m/s2", where="subject=7")
    np.testing.assert_allclose(recording.signal, np.tile([0, 0, 1], (350, 1)), atol=1e-5)
    with pytest.raises(HardaError, match="NAME=VALUE"):
        read_recording("rest.txt", units="g")


def test_domains_as_text(dataset):
    assert np.array_equal(dataset.windows("a, c", "test"), dataset.windows(["a", "c"], "test"))
    with pytest.raises(HardaError, match="no split 'Train'"):
        dataset.windows("a", "Train")


def test_channels_and_a_streams_units_as_text(waves):
    x, y = waves()
    model = Adapter(steps=2, channels="acc_x,acc_y,acc_z", units="g,g,g", options={"members": 1}).fit(x, y)
    assert model.spec_.channels == ("acc_x", "acc_y", "acc_z")
    (live,) = model.stream(units="acc=m/s2").push(9.80665 * x[0].T)
    np.testing.assert_allclose(live.probabilities, model.predict_proba(x[:1])[0], atol=1e-4)
