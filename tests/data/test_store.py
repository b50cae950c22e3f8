from pathlib import Path

import h5py
import numpy as np
import pytest

from harda import Dataset, HardaError
from harda.configs.schema import DatasetPreset
from harda.data import store
from harda.data.recording import Part, Recording

PRESET = DatasetPreset(window_seconds=0.4, stride_seconds=0.1)


def ramp(name, first, classes=("sit", "walk")):
    signal = np.arange(first, first + 20, dtype=float).reshape(10, 2)
    return Recording(name, signal, ("x", "y"), None, 10.0, np.array([0] * 5 + [1] * 4 + [-1]), classes)


def write(*parts):
    store.write_dataset(Path("set.h5"), "set", store.Prepared(PRESET, parts))
    return Dataset("set.h5")


@pytest.mark.parametrize("held_bytes", [0, 2**20])
def test_windows_are_the_same_from_memory_and_from_disk(monkeypatch, held_bytes):
    monkeypatch.setattr(store, "MOST_BYTES_HELD", held_bytes)
    dataset = write(
        Part(ramp("1", 0), "a", "train"), Part(ramp("2", 100), "b", "train"), Part(ramp("3", 200), "a", "train")
    )
    windows = dataset.windows("a", "train")
    assert isinstance(windows.signal, np.ndarray) == bool(held_bytes)
    assert windows.shape == (14, 2, 4)
    assert windows[np.array([7, 1])].tolist() == [
        [[200, 202, 204, 206], [201, 203, 205, 207]],
        [[2, 4, 6, 8], [3, 5, 7, 9]],
    ]


def test_overlap_costs_no_space():
    write(Part(ramp("1", 0), "a", "train"))
    with h5py.File("set.h5") as file:
        assert file["signals"].shape == (10, 2)
        assert len(file["windows/start"]) == 7


def test_labels_keep_their_names_when_recordings_number_them_differently():
    dataset = write(Part(ramp("1", 0), "a", "train"), Part(ramp("2", 0, ("walk", "run")), "a", "test"))
    assert dataset.labels("a", "train").tolist() == ["sit"] * 2 + ["walk"] * 4 + [""]
    assert dataset.labels("a", "test").tolist() == ["walk"] * 2 + ["run"] * 4 + [""]
    assert dataset.counts()["a", "test"].to_dict() == {"sit": 0, "walk": 2, "run": 4, "(unlabelled)": 1}


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    write(Part(ramp("1", 0), "a", "train"))
    broken = ramp("bad", 0)
    broken.signal[3] = np.nan
    with pytest.raises(HardaError, match="bad holds NaN"):
        write(Part(ramp("1", 0), "z", "train"), Part(broken, "z", "train"))
    assert [path.name for path in Path().iterdir()] == ["set.h5"]
    assert Dataset("set.h5").domains == ["a"]


def test_a_newer_format_and_a_damaged_file_are_refused():
    write(Part(ramp("1", 0), "a", "train"))
    Path("cut.h5").write_bytes(Path("set.h5").read_bytes()[:2000])
    with h5py.File("set.h5", "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(HardaError, match="newer harda"):
        Dataset("set.h5")
    with pytest.raises(HardaError, match=r"cut\.h5 is damaged"):
        Dataset("cut.h5")
