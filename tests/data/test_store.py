import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from harda import Dataset, HardaError
from harda.configs.schema import DatasetPreset
from harda.data import hdf5, store
from harda.data.recording import Part, Recording
from harda.data.writing import Prepared, write_dataset

PRESET = DatasetPreset(window_seconds=0.4, stride_seconds=0.1)


def ramp(name, first, classes=("sit", "walk")):
    signal = np.arange(first, first + 20, dtype=float).reshape(10, 2)
    return Recording(name, signal, ("x", "y"), None, 10.0, np.array([0] * 5 + [1] * 4 + [-1]), classes)


def write(*parts):
    write_dataset(Path("set.h5"), "set", Prepared(PRESET, parts))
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


def flip(place):
    content = np.fromfile("set.h5", np.uint8)
    content[place] ^= 1
    content.tofile("set.h5")


@pytest.mark.parametrize("held_bytes", [0, 2**20])
@pytest.mark.parametrize("where", ["signals", "windows/label", "windows/start", b"walk", b"anna"])
def test_one_flipped_bit_is_found(monkeypatch, held_bytes, where):
    monkeypatch.setattr(store, "MOST_BYTES_HELD", held_bytes)
    write(Part(ramp("1", 0), "anna", "train"))
    with h5py.File("set.h5") as file:
        in_text = isinstance(where, bytes)
        place = Path("set.h5").read_bytes().index(where) if in_text else file[where].id.get_chunk_info(0).byte_offset
    flip(place)
    with pytest.raises(HardaError, match=r"set\.h5 is damaged"):
        np.asarray(Dataset("set.h5").windows("anna", "train"))


def test_inspect_finds_damage_in_the_signals(harda):
    write(Part(ramp("1", 0), "a", "train"))
    flip(Path("set.h5").read_bytes().index(np.float32([17, 18]).tobytes()))
    assert "is damaged" in harda("inspect set.h5", fails=True).err


def test_a_file_that_another_program_writes_to_is_not_called_damaged():
    fcntl = pytest.importorskip("fcntl")
    write(Part(ramp("1", 0), "a", "train"))
    with Path("set.h5").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(HardaError, match="another program has it open"):
            Dataset("set.h5")


def test_an_index_is_never_used_on_the_file_that_replaced_its_own():
    old = write(Part(ramp("1", 0), "a", "train"), Part(ramp("2", 100), "b", "train"))
    write(Part(ramp("2", 100), "b", "train"), Part(ramp("1", 0), "a", "train"))
    with pytest.raises(HardaError, match="was replaced"):
        old.windows("a", "train")


@pytest.mark.parametrize("share", [0, 0.3, 0.97, 0.999])
def test_a_disk_that_fills_is_named_and_the_old_file_stays(share):
    resource = pytest.importorskip("resource")
    write(Part(ramp("1", 0), "a", "train"))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * Path("set.h5").stat().st_size), before[1]))
    try:
        with pytest.raises(HardaError, match=r"no room for set\.h5"):
            write(Part(ramp("1", 0), "z", "train"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.name for path in Path().iterdir()] == ["set.h5"]
    assert Dataset("set.h5").domains == ["a"]


def test_the_limit_on_classes_holds_for_all_recordings_together():
    parts = [Part(ramp(name, 0, tuple(f"{name}{n}" for n in range(600))), "a", "train") for name in "pq"]
    with pytest.raises(HardaError, match="With q, the data set has 1,200 different labels"):
        write(*parts)


def write_with_ctrl_c(domain, at_write):
    """Ctrl-C comes while HDF5 writes for the nth time. Returns the number of its writes."""
    writes = []

    def watch(frame, event, _):
        if event == "call" and frame.f_code is hdf5._Forgiving.write.__code__:
            writes.append(event)
            if len(writes) == at_write:
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(watch)
    try:
        write(Part(ramp("1", 0), domain, "train"))
    finally:
        sys.setprofile(None)
    return len(writes)


def test_ctrl_c_inside_any_write_of_hdf5_leaves_the_old_file():
    count, old = write_with_ctrl_c("a", None), Path("set.h5").read_bytes()
    assert count > 5
    for number in range(1, count + 1):
        with pytest.raises(KeyboardInterrupt):
            write_with_ctrl_c("z", number)
        assert [path.read_bytes() for path in Path().iterdir()] == [old]


OPEN_EACH = """
import sys, harda
for path in sys.argv[1:]:
    try:
        harda.Dataset(path)
    except harda.HardaError as error:
        print(error)
"""


def test_lost_bytes_among_the_names_are_damage_and_no_endless_loop():
    """In a process of its own, since nothing can interrupt HDF5's loop."""
    write(Part(ramp("1", 0), "a", "train"))
    for name, path in (("new.h5", Path("set.h5")), ("old.h5", Path(__file__).parents[1] / "released/format1/set.h5")):
        content = path.read_bytes()
        entry = content.index(b"GCOL") + 16
        Path(name).write_bytes(content[:entry] + bytes(64) + content[entry + 64 :])
    done = subprocess.run([sys.executable, "-c", OPEN_EACH, "new.h5", "old.h5"], capture_output=True, timeout=100)
    assert done.stdout.count(b"is damaged") == 2
