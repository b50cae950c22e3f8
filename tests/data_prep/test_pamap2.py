"""On simulated files in the published layout."""

from pathlib import Path

import numpy as np
import pytest

from harda import HardaError
from harda.data_prep import prepare


def write(name, *codes):
    """Each activity lasts 10 s from 30 s on. A sensor's column holds its own number, counted from 1."""
    table = np.tile(np.arange(1.0, 55), (1000 * len(codes), 1))
    table[:, 0], table[:, 1], table[:, 2] = 30 + np.arange(len(table)) / 100, np.repeat(codes, 1000), np.nan
    table[300:304, 3:20] = np.nan  # a wireless loss
    Path("set", name).parent.mkdir(parents=True, exist_ok=True)
    Path("set", name).write_text("\n".join(" ".join(f"{x:g}" for x in row) for row in table).replace("nan", "NaN"))


def test_the_protocol_gives_each_devices_acceleration_and_turning():
    write("Protocol/subject101.dat", 1, 24, 0)
    write("Optional/subject101.dat", 9)
    dataset = prepare("pamap2", "set")
    spec = dataset.info.spec
    assert (dataset.domains, len(dataset.info.classes), spec.rate_hz) == (["subject101"], 12, 50)
    assert spec.channels[::6] == ("hand_acc_x", "chest_acc_x", "ankle_acc_x")
    assert dataset.labels("subject101", "train").tolist() == ["lying"] * 6
    assert dataset.labels("subject101", "test").tolist() == ["rope jumping"] * 6
    columns = np.array([[5, 6, 7, 11, 12, 13], [22, 23, 24, 28, 29, 30], [39, 40, 41, 45, 46, 47]])
    expected = (columns / np.repeat([9.80665, 1], 3)).ravel()
    np.testing.assert_allclose(dataset.windows("subject101", "train"), np.tile(expected[:, None], (6, 1, 128)), 1e-5)
    assert "watching TV" in prepare("pamap2", "set", "all.h5", labels="all").labels("subject101", "train")


def test_an_unknown_activity_is_named():
    write("subject101.dat", 8)
    with pytest.raises(HardaError, match="line 1: unknown activity 8"):
        prepare("pamap2", "set")
