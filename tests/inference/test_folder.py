import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harda import HardaError
from harda.configs.schema import Settings
from harda.inference import folder
from harda.workflows import locate

RELEASED = Path(__file__).parents[1] / "released/format1/model.safetensors"


def in_another_thread(work):
    """Which the lock tells from its holder, as it does another process."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def take(out=None, force=False):
    with locate.run_folder(out, "a-to-b", force, "") as run:
        return run


def test_runs_at_the_same_time_never_share_a_folder():
    with locate.run_folder(None, "a-to-b", False, "") as first:
        assert (first.name, in_another_thread(take).name) == ("a-to-b", "a-to-b-2")
        with pytest.raises(HardaError, match="Another harda is writing"):
            in_another_thread(lambda: take(first, force=True))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", [*folder.FILES, "unfinished/chapter.txt", "unfinished/config.toml"])
def test_force_takes_no_folder_where_a_users_file_has_the_name_of_a_runs(name):
    Path("project", name).parent.mkdir(parents=True)
    Path("project", name).write_text("steps = 3")
    with pytest.raises(HardaError, match="was not made by harda"):
        take(Path("project"), force=True)


def test_a_users_settings_beside_a_shipped_model_are_not_a_runs():
    Path("run").mkdir()
    shutil.copy(RELEASED, "run")
    folder.write_config(Path("run"), Settings())
    assert take(Path("run"), force=True) == Path("run")
    Path("run/config.toml").write_text("steps = 3")
    with pytest.raises(HardaError, match=r"config\.toml was not made by harda"):
        take(Path("run"), force=True)


def test_only_checkpoints_are_removed_from_their_folder():
    folder.write_config(Path("run/unfinished"), Settings())
    Path("run/unfinished/adapted").mkdir()
    for name in ("adapted/0.safetensors", "notes.txt"):
        Path("run/unfinished", name).touch()
    folder.remove_checkpoints(Path("run"))
    assert [path.name for path in Path("run/unfinished").iterdir()] == ["notes.txt"]


def test_a_run_is_replaced_whole_or_not_at_all():
    def save(text, fails=False):
        with folder.replacing(Path("run")) as scratch:
            (scratch / folder.MODEL).write_text(text)
            if fails:
                raise OSError("the disk is full")
            (scratch / (folder.REPORT if text == "old" else folder.METRICS)).write_text(text)

    def contents():
        return {path.name: path.read_text() for path in Path("run").iterdir()}

    save("old")
    with pytest.raises(OSError, match="full"):
        save("new", fails=True)
    assert contents() == {folder.MODEL: "old", folder.REPORT: "old"}
    save("new")
    assert contents() == {folder.MODEL: "new", folder.METRICS: "new"}


@pytest.mark.parametrize("line", ["demo", "adapt --source a --target b", "benchmark watch"])
def test_no_command_writes_to_a_folder_that_another_holds(dataset, harda, line):
    with folder.locked(Path("run")):
        assert "Another harda" in in_another_thread(lambda: harda(f"{line} --out run", fails=True)).err


def test_a_benchmark_keeps_out_of_a_users_own_cells(harda):
    Path("study/cells").mkdir(parents=True)
    Path("study/report.html").write_text("mine")
    assert "holds no benchmark" in harda("benchmark watch --out study", fails=True).err
