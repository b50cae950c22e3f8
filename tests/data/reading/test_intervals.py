"""Label files: their forms, and the unit and the clock of their times."""

import json

import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording

EXPECTED = [""] * 50 + ["sit"] * 200 + ["run"] * 200 + [""] * 50  # 1 to 5 s, and 5 to 9 s


@pytest.fixture
def labelled(wearer):
    def read(text, clock="{epoch}", heading="time", name="labels.csv", seconds=10, rate_hz=50, **options):
        wearer.write("walk.csv", f"{heading},x,y,z", clock + ",{g}", rate_hz, seconds)
        recording = read_recording("walk.csv", labels=wearer.save(name, text), **options)
        return np.array([*recording.classes, ""])[recording.labels].tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label,recording,guess,confidence\n0,1,,walk.csv,run,0.3\n1,5,sit,walk.csv,run,0.5\n5,9,run,w,run,1".replace(
            ",w,", ",walk.csv,"
        ),
        "recording,start,end,label\nwalk.csv,1,5,sit\nother.csv,0,9,lie\nwalk.csv,5,9,run",
        "name,start,end,activity\nann,1,5,sit\nann,5,9,run",
        "onset\tduration\ttrial_type\n1\t4\tsit\n5\t4\trun",
        "start_ms,end_ms,label\n1000,5000,sit\n5000,9000,run",
        "start_sample,end_sample,label\n50,250,sit\n250,450,run",
        "start,end,label\n00:01,00:05,sit\n00:05,00:09,run",
        "start,end,label\n08:30:01,08:30:05,sit\n8:30:05 AM,8:30:09 AM,run",
        "start,end,label\n2024-06-15 10:30:01+02:00,2024-06-15 10:30:05+02:00,sit\n"
        "2024-06-15 10:30:05+02:00,2024-06-15 10:30:09+02:00,run",
        "date,start,end,label\n2024-06-15,08:30:01,08:30:05,sit\n2024-06-15,08:30:05,08:30:09,run",
        'start,end,label,note\n1,5,sit,"tired,\nslow"\n5,9,run,',
        "time,label\n0,\n1,sit\n5,run\n9,",
        "sit,1,5\nrun,5,9",
        "start,end,label\n45458.3541782407,45458.3542245370,sit\n45458.3542245370,45458.3542708333,run",
    ],
    ids=range(14),
)
def test_a_label_file_in_any_form_gives_the_same_labels(labelled, text):
    assert labelled(text) == EXPECTED


def test_a_file_whose_labels_are_all_empty_labels_nothing(wearer):
    wearer.write("walk.csv", "time,x,y,z", "{s},{g}")
    wearer.save("labels.csv", "start,end,label,guess", "0,2,,run", "3,5,,sit")
    assert read_recording("walk.csv", labels="labels.csv").labels is None


def test_bare_numbers_may_be_in_the_unit_of_the_recordings_clock(labelled):
    assert labelled("start,end,label\n1000,5000,sit\n5000,9000,run", "{ms}", "time_ms") == EXPECTED
    assert labelled("start,end,label\n1,5,sit\n5,9,run", "{ms}", "time_ms") == EXPECTED


@pytest.mark.parametrize(("scale", "unit"), [(1000, "ms"), (50, "samples")])
def test_bare_numbers_that_fit_only_in_another_unit_are_a_question(labelled, scale, unit):
    text = f"start,end,label\n{scale},{5 * scale},sit\n{5 * scale},{9 * scale},run"
    with pytest.raises(HardaError, match=f"--label-unit {unit}"):
        labelled(text)
    assert labelled(text, label_unit=unit) == EXPECTED


def test_seconds_on_the_files_clock_go_before_seconds_from_its_start(labelled):
    assert labelled("start,end,label\n101,105,sit\n105,109,run", "1{s:05.2f}") == EXPECTED
    late = labelled("start,end,label\n3,4,sit", "{s}", label_offset=1)
    assert late == [""] * 200 + ["sit"] * 50 + [""] * 250


def test_two_parts_are_hours_and_minutes_where_the_recording_was_made_then(labelled):
    labels = labelled("start,end,label\n08:30,08:35,sit\n08:35,08:40,run", seconds=600, rate_hz=2)
    assert labels == ["sit"] * 600 + ["run"] * 600


@pytest.mark.parametrize("day", ["", "2024-06-15 "])
def test_times_with_no_zone_are_in_the_recordings(labelled, day):
    text = f"start,end,label\n{day}08:30:01,{day}08:30:05,sit\n{day}08:30:05,{day}08:30:09,run"
    assert labelled(text, "{at:%FT%T.%f}+02:00") == EXPECTED


def test_labels_in_another_zone_are_refused_with_the_offset(labelled):
    text = "start,end,label\n2024-06-15 10:30:01,2024-06-15 10:30:05,sit\n2024-06-15 10:30:05,2024-06-15 10:30:09,run"
    with pytest.raises(HardaError, match=r"another time zone.*--label-offset -7200"):
        labelled(text)
    assert labelled(text, label_offset=-7200) == EXPECTED


def test_times_of_day_go_on_past_midnight(wearer):
    times = pd.date_range("2024-06-15 23:59:55", periods=500, freq="20ms")
    frame = pd.DataFrame(wearer.truth("acc", np.arange(500) / 50), times, list("xyz"))
    wearer.save("labels.csv", "start,end,label", "23:59:56,00:00:01,sit", "00:00:01,00:00:04,run")
    recording = read_recording(frame, labels="labels.csv")
    assert recording.labels.tolist() == [-1] * 50 + [0] * 250 + [1] * 150 + [-1] * 50


def test_labels_that_mostly_miss_their_recording_are_refused(labelled):
    with pytest.raises(HardaError, match="mostly miss"):
        labelled("start (s),end (s),label\n8,30,sit\n30,60,run")
    assert set(labelled("start (s),end (s),label\n0,5,sit\n5,60,run")) == {"sit", "run"}  # of a longer session


def test_labels_of_other_recordings_are_refused(labelled):
    with pytest.raises(HardaError, match=r"has labels for a.csv, b.csv, and walk.csv is none"):
        labelled("start,end,label,recording\n1,5,sit,a.csv\n5,9,run,b.csv")


@pytest.mark.parametrize("is_brief", [False, True])
def test_label_studio_gives_each_task_to_its_recording(labelled, is_brief):
    def task(file, *spans):
        values = [
            {"start": start, "end": end, "instant": False, "timeserieslabels": [name]} for start, end, name in spans
        ]
        if is_brief:
            return {"csv": file, "id": 1, "label": values}
        dropped = {"was_cancelled": True, "result": [{"value": values[0] | {"timeserieslabels": ["no"]}}]}
        return {"data": {"csv": file}, "annotations": [{"result": [{"value": each} for each in values]}, dropped]}

    tasks = [task("/data/upload/1/0a1b2c3d-walk.csv", (1, 5, "sit"), (5, 9, "run")), task("b.csv", (0, 9, "lie"))]
    assert labelled(json.dumps(tasks), "{s}", name="project.json") == EXPECTED
    with pytest.raises(HardaError, match="no export of time series labels"):
        labelled('[{"annotations": [3]}]', name="project.json")


def test_seconds_that_run_a_little_past_the_end_stay_seconds(labelled):
    labels = labelled("start,end,label\n0,400,sit\n400,1000,run", "{ms}", "time_ms", seconds=800, rate_hz=2.5)
    assert labels == ["sit"] * 1000 + ["run"] * 1000


@pytest.mark.parametrize("cell", ["", "#VALUE!", "about 1"])
def test_a_first_row_with_a_spoilt_time_is_named_and_not_taken_for_the_header(labelled, cell):
    with pytest.raises(HardaError, match="line 2: the start or the end is no time"):
        labelled(f"start,end,label\n{cell},5,sit\n5,7,run\n7,9,run", "{s}")


def test_a_label_file_changes_only_the_time_in_its_rows(wearer):
    wearer.write("day.csv", "time,x,y,z,label", "{s},{g},walk")
    wearer.save("sheet.csv", "start,end,guess,label", "0,1,run,", "1,2,run,sit", "2,3,run,Walk")
    recording = read_recording("day.csv", labels="sheet.csv")
    assert np.array(recording.classes)[recording.labels].tolist() == ["walk"] * 50 + ["sit"] * 50 + ["walk"] * 200
