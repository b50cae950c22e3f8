import errno
import os
from pathlib import Path

import pytest

from harda import HardaError
from harda.files import refuse_existing, whole_file


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    Path("week/monday").mkdir(parents=True)
    for name in ("week/monday/walk.csv", "elsewhere.csv", "other.csv"):
        Path(name).write_text("time,x\n")


@pytest.mark.skipif(os.name == "nt", reason="links need rights there")
@pytest.mark.parametrize("out", ["week/monday/walk.csv", "week/../week/monday/walk.csv", "hard.csv", "elsewhere.csv"])
def test_force_replaces_no_file_of_an_input_folder_by_any_name(out):
    Path("hard.csv").hardlink_to("week/monday/walk.csv")
    Path("week/linked.csv").symlink_to("../elsewhere.csv")
    Path("week/monday/loop").symlink_to("..")
    with pytest.raises(HardaError, match="file of the input week"):
        refuse_existing(Path(out), True, "week", begins=b"start,end")
    refuse_existing(Path("other.csv"), True, "week", begins=b"start,end")


def test_an_earlier_output_among_the_inputs_needs_only_force():
    Path("week/out.csv").write_text("start,end\n")
    refuse_existing(Path("week/out.csv"), True, "week", begins=b"start,end")
    with pytest.raises(HardaError, match="Pass --force"):
        refuse_existing(Path("week/out.csv"), False, "week", begins=b"start,end")


@pytest.mark.skipif(os.name == "nt", reason="it has no named pipes among its files")
def test_force_replaces_no_pipe():
    os.mkfifo("pipe")
    with pytest.raises(HardaError, match="a device or a pipe"):
        refuse_existing(Path("pipe"), True)


def test_a_full_disk_is_named_and_the_old_file_stays():
    def write():
        with whole_file(Path("week/monday/walk.csv")) as scratch:
            scratch.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(HardaError, match=r"no room for week.monday.walk\.csv"):
        write()
    assert [path.read_text() for path in Path("week/monday").iterdir()] == ["time,x\n"]


def test_a_file_in_place_of_a_folder_is_named():
    with pytest.raises(HardaError, match=r"out\.csv could not be written"), whole_file(Path("other.csv/out.csv")):
        pass


def test_what_a_killed_writer_left_is_removed_and_a_running_writers_file_is_not():
    Path(".out.csv.0123abcd.part").write_text("half")
    Path(".out.csv.my-notes.part").write_text("mine")
    with whole_file(Path("out.csv")) as slow:
        slow.write_text("slow")
        with whole_file(Path("out.csv")) as quick:
            quick.write_text("quick")
    assert {path.name: path.read_text() for path in Path().glob("*out.csv*")} == {
        "out.csv": "slow",
        ".out.csv.my-notes.part": "mine",
    }
