"""From `suggest` through a corrected label file to `calibrate`, and `predict --unknown`."""

import io
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import Adapter, HardaError, load
from harda.arrays import given_labels
from harda.data_prep import prepare
from harda.files import usual_label_file


def given(run):
    return json.loads(Path(run, "metrics.json").read_text())["given_labels"]["classes"]


@pytest.fixture
def wearer(waves):
    """A run, and a folder of two recordings of 20 windows of each class in turn."""
    channels = ["acc_x", "acc_y", "acc_z"]
    Adapter(steps=4, channels=channels, rate_hz=16, stride=16, options={"members": 1}).fit(*waves()).save("run")
    Path("ben").mkdir()
    for seed, day in enumerate(("monday", "tuesday")):
        x, y = waves(60, seed + 1)
        signal = np.concatenate(x[np.argsort(y, kind="stable")], axis=1).T
        pd.DataFrame(signal, 1.7e9 + np.arange(len(signal)) / 16, channels).to_csv(f"ben/{day}.csv", index_label="time")


@pytest.mark.parametrize(("path", "file"), [("ben", "ben/labels.csv"), ("ben/monday.csv", "ben/monday.labels.csv")])
def test_calibrate_reads_the_corrected_file_of_suggest_but_only_on_request(harda, wearer, path, file):
    harda(f"suggest run {path} --count 7")
    table = pd.read_csv(file)
    assert (table["end"] - table["start"]).tolist() == pytest.approx([2] * 7)
    table.assign(label=["Slow", "", "hop", "", "hop", "", "fast"]).to_csv(file, index=False)
    assert "already exists" in harda(f"suggest run {path}", fails=True).err

    assert "were not used" in harda(f"calibrate run {path} --steps 2 --out without").err
    assert "hop" not in load("without").classes_
    assert "'hop' is no class" in harda(f"calibrate run {path} --target-labels all --out with", fails=True).err
    harda(f"calibrate run {path} --steps 2 --target-labels all --new-class hop --out with")
    Path(file).rename("elsewhere.csv")
    harda(f"calibrate run {path} --steps 2 --labels elsewhere.csv --new-class Hop --out named")
    for run in ("with", "named"):
        assert given(run) == {"fast": 1, "hop": 2, "slow": 1}


def test_the_names_of_recordings_are_their_labels(harda, wearer):
    assert "has none" in harda("calibrate run ben --target-labels 3 --out new", fails=True).err
    Path("ben/monday.csv").rename("ben/slow_1.csv")
    Path("ben/tuesday.csv").rename("ben/fast_1.csv")
    harda("calibrate run ben --steps 2 --target-labels 3 --out new")
    assert given("new") == {"fast": 3, "slow": 3}


def test_predict_calls_unknown_exactly_the_windows_of_high_novelty(harda, wearer):
    plain, asked = (pd.read_csv(io.StringIO(harda(f"predict run ben {more}").out)) for more in ("", "--unknown"))
    assert plain["novelty"].between(0, 1).all()
    assert asked["label"].tolist() == plain["label"].where(plain["novelty"] <= 0.5, "unknown").tolist()


def test_a_name_that_is_a_class_labels_a_recording_that_stands_alone(harda, wearer):
    Path("ben/monday.csv").rename("slow_1.csv")
    harda("calibrate run slow_1.csv --steps 1 --target-labels 3 --out new")
    assert given("new") == {"slow": 3}


def test_each_row_labels_one_window_of_its_own_class_by_the_printed_command(harda, waves):
    x, y = waves()
    names = pd.Series(y).map({"slow": "=A1", "mid": "+ve", "fast": "-"})
    Adapter(steps=4, channels="a,b,c", rate_hz=16, stride=16, options={"members": 1}).fit(x, names).save("run")
    clock = 1000 * (1.7e9 + 0.0006 + np.arange(60 * 32) / 16)
    pd.DataFrame(np.hstack(x).T, clock, ["p", "q", "r"]).to_csv("my day.csv", index_label="time")
    command = harda("suggest run --count 1 --channels p,q,r", "my day.csv").out.splitlines()[-1]
    sheet = pd.read_csv("my day.labels.csv")
    sheet.assign(label=sheet["guess"]).to_csv("my day.labels.csv", index=False)
    (row,) = pd.read_csv("my day.labels.csv").itertuples()
    assert row.label[0] == "'"
    assert pd.Timedelta(row.elapsed).seconds == row.start - 1.7e9

    harda("", *shlex.split(command)[1:], "--steps", 1)
    assert given("NEW_RUN") == {row.label[1:]: 1}


def test_labels_that_a_spreadsheet_or_a_file_respelled_are_still_the_models_classes():
    assert given_labels(["1", "2.5", ""], 3, ["01", "2.50"])[0] == ["01", "2.50"]
    assert given_labels(np.array([b"sit", b""]), 2, ["run", "sit"])[1].tolist() == [1, -1]
    with pytest.raises(HardaError, match="are numbers, such as 0, but the model's classes are names"):
        given_labels([0, 1, -1], 3, ["run", "sit"])


def test_suggest_leaves_a_users_labels_as_they_are(harda, wearer):
    Path("ben/monday.labels.csv").write_text(own := "start,end,label\n0,4,slow\n")
    assert "would lose any labels" in harda("suggest run ben/monday.csv", fails=True).err
    assert "takes only one" in harda("suggest run ben", fails=True).err
    assert "Use --out more.csv" in harda("suggest run ben --out more.xlsx", fails=True).err
    harda("suggest run ben --out more.csv")
    assert Path("ben/monday.labels.csv").read_text() == own

    pd.read_csv("more.csv").assign(label="slow").to_csv("ben/labels.csv", index=False)
    assert "two label files" in harda("calibrate run ben --target-labels all --out new", fails=True).err
    harda("predict run ben")  # which needs neither


def test_predictions_beside_a_recording_are_not_its_labels(harda, wearer):
    Path("ben/tuesday.csv").unlink()
    harda("predict run ben --out ben/answers.csv")
    assert "has none" in harda("calibrate run ben --target-labels all --out new", fails=True).err
    Path("people").mkdir()
    Path("ben").rename("people/ben")
    assert not prepare("recordings", "people").info.classes
    Path("people/ben/answers.csv").rename("people/ben/labels.csv")
    assert prepare("recordings", "people", force=True).info.classes


def test_labels_of_another_recording_are_refused_and_rows_that_label_nothing_are_named(harda, wearer):
    Path("own.csv").write_text(rows := "start,end,label,recording\n0,4,slow,monday.csv\n")
    refusal = harda("calibrate run ben/tuesday.csv --labels own.csv --out new", fails=True).err
    assert "has the labels of monday.csv" in refusal

    Path("own.csv").write_text(rows + "10,10.5,fast,monday.csv\n0,4,mid,tusday.csv\n")
    warnings = harda("calibrate run ben --labels own.csv --steps 1 --out new").err
    assert "name none of these recordings: 'tusday.csv'" in warnings
    assert "got the label fast" in warnings
    assert given("new") == {"slow": 3}


def test_a_domain_is_not_ignored_for_raw_recordings(harda, wearer):
    assert "would all be used" in harda("calibrate run . --target ben --out new", fails=True).err


def test_a_score_warns_that_labels_of_raw_recordings_may_be_its_test_data(harda, wearer, dataset):
    Path("own.csv").write_text("start,end,label\n0,4,slow\n")
    harda("calibrate run ben/monday.csv --labels own.csv --steps 1 --out new")
    harda("shrink new ben --data data/arrays.h5 --source all --steps 1 --accept-loss --out small")
    for run, is_warned in {"run": False, "new": True, "small": True}.items():
        assert ("no part was kept" in " ".join(harda(f"evaluate {run} --target b").out.split())) == is_warned


def test_a_guess_is_never_read_as_a_label_and_only_an_untouched_sheet_is_replaced(harda, wearer):
    harda("suggest run ben --count 3")
    assert pd.read_csv("ben/labels.csv")["label"].isna().all()
    assert "has none" in harda("calibrate run ben --target-labels all --out new", fails=True).err
    harda("suggest run ben --count 4 --force")
    pd.read_csv("ben/labels.csv").assign(label=["slow", "", "", ""]).to_csv("ben/labels.csv", index=False)
    assert "never replaced" in harda("suggest run ben --force", fails=True).err


@pytest.mark.parametrize("name", ["ben/monday.labels.csv", "mine.csv"])
def test_predictions_never_replace_labels(harda, wearer, name):
    Path(name).write_text(own := "start,end,label\n0,4,slow\n")
    assert "true labels" in harda(f"predict run ben/monday.csv --force --out {name}", fails=True).err
    assert Path(name).read_text() == own


@pytest.mark.parametrize("sheet", ["sheet.csv", "usual"])
@pytest.mark.parametrize("part", ["", "/monday.csv"])
def test_one_persons_sheet_does_not_teach_anothers_model(harda, wearer, sheet, part):
    shutil.copytree("ben", "cara")
    sheet = usual_label_file(Path(f"ben{part}")) if sheet == "usual" else sheet
    harda(f"suggest run ben{part} --count 3 --out {sheet}")
    pd.read_csv(sheet).assign(label="slow").to_csv(sheet, index=False)
    harda(f"calibrate run cara{part} --labels {sheet} --out new", fails=True)
    harda(f"calibrate run ben{part} --labels {sheet} --steps 1 --out new")
    assert given("new") == {"slow": 3}


def test_a_misspelt_label_is_refused_with_the_nearest_class():
    with pytest.raises(HardaError, match=r"'wlak' is no class of the model, and the nearest is 'Walk'"):
        given_labels(["wlak", "hop"], 2, ["Walk", "run", "sit"], ["hop"])
