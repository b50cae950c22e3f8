import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording

VALUES = np.random.default_rng(0).normal(0, 0.5, (120, 3)).round(3)
HEADER = "Time (s),acc_x (g),acc_y (g),acc_z (g),label"
ROWS = [f"{row / 50},{x},{y},{z},{'marché' if row < 60 else 'Null'}" for row, (x, y, z) in enumerate(VALUES)]
CLEAN = "\n".join([HEADER, *ROWS, ""])


def read(text, name="file.csv", **options):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_recording(name, **options)


def table(header, first, step, form="{}"):
    return "\n".join(
        [header, *(f"{form.format(first + step * row)},{x},{y},{z}" for row, (x, y, z) in enumerate(VALUES))]
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", "\t").replace(".", ","),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Morning walk,,,,\nExported 2024-05-01, by phone 2\n\n" + text,
        lambda text: text.replace("\n", "\n\n", 7).replace("\n1.0,", "\n,,,,\n1.0,") + "\n \n",
        lambda text: text.replace(HEADER, HEADER.upper()),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("é", "e\u0301").replace("Null\n", "NULL\n").replace("NULL", "Null", 1),
        lambda text: re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', text),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("-", "\N{MINUS SIGN}"),
        lambda text: re.sub(r"-([\d.]+)", r"(\1)", text),
        lambda text: re.sub(r"-([\d.]+)", r"\1-", text),
        lambda text: text.replace(HEADER, "Time,acc_x,acc_y,acc_z,label\ns,g,g,g,-"),
        lambda text: "\n".join([HEADER, *ROWS[::-1]]),
        lambda text: "\n".join(f"{row or ''},{line}" for row, line in enumerate([HEADER, *ROWS])),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(change):
    recording = read(change(CLEAN))
    assert (recording.channels, recording.units, recording.rate_hz) == (("acc_x", "acc_y", "acc_z"), ("g",) * 3, 50)
    np.testing.assert_allclose(recording.signal, VALUES, atol=1e-6)
    assert np.array(recording.classes)[recording.labels].tolist() == ["marché"] * 60 + ["Null"] * 60


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (table("timestamp,ax,ay,az", 0, 20), 0),
        (table("time_us,ax,ay,az", 5_000_000, 20_000), 5),
        (table("time,ax,ay,az", 1_700_000_000_123_456_789, 20_000_000), 1_700_000_000.1234568),
        (table("time,ax,ay,az", 1.7e12, 20, "{:.13E}"), 1.7e9),
        (table("", 1.7e9, 0.02), 1.7e9),
        (table("date,x,y,z", pd.Timestamp("2023-11-14 23:13:20+01:00"), pd.Timedelta("20ms")), 1.7e9),
        (table("date,x,y,z", pd.Timestamp(1.7e18), pd.Timedelta("20ms"), "{:%d/%m/%Y %H:%M:%S.%f}"), 1.7e9),
        (table("date,x,y,z", pd.Timestamp(1.7e18), pd.Timedelta("20ms"), "{:%m/%d/%Y %I:%M:%S.%f %p}"), 1.7e9),
        (table("time,x,y,z", pd.Timestamp("2024-01-01 23:59:59"), pd.Timedelta("20ms"), "{:%H:%M:%S.%f}"), 86_399),
        (table("date,x,y,z", pd.Timestamp(1.7e18), pd.Timedelta("20ms"), "{:%d %b %Y %H:%M:%S.%f}"), 1.7e9),
        (table("date,x,y,z", pd.Timestamp(1.7e18), pd.Timedelta("20ms"), "{:%Y-%m-%dT%H:%M:%S.%fZ}"), 1.7e9),
        ("Sampled at 50 Hz\n" + table("sample,x,y,z", 1, 1), 0),
    ],
    ids=range(12),
)
def test_every_kind_of_time_gives_the_same_signal(text, start):
    recording = read(text)
    assert recording.rate_hz == 50
    assert recording.stretches == pytest.approx({0: start}, abs=1e-5)
    np.testing.assert_allclose(recording.signal, VALUES, atol=1e-3)


DATES = table("date,x,y,z", pd.Timestamp("2024-02-01"), pd.Timedelta("20ms"), "{:%d/%m/%Y %H:%M:%S.%f}")


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (DATES, "day and month could be swapped", {"date_order": "day-first"}),
        (table("time,x,y,z", 0, 1), "leaves its unit open", {"time_unit": "ms"}),
        (table("sample,x,y,z", 0, 1), "no time column and states no rate", {"input_rate": 50}),
        (table("Time (s),x,y,z", 1.7e12, 20), "'Time \\(s\\)' says s.* --time-unit ms", {"time_unit": "ms"}),
        (table("time,x,y,z", 0, 0.02, "{:.1f}"), "repeat an earlier time", {"time_column": "none", "input_rate": 50}),
        (
            CLEAN.replace("label", "label,activity").replace("é\n", "é,1\n"),
            "labels in label and activity",
            {"label_column": "label"},
        ),
        (CLEAN.replace("acc_y", "AccX"), "both read as acc_x", {"columns": "time,ax,ay,az,label"}),
        (CLEAN.replace(".", ","), "both the separator and the decimal mark", None),
        (CLEAN.replace(",", ";").replace(".", ",", 50), "which is the decimal mark", None),
        (table("Time (ms),x,y,z", 0, 0.01), "over the limit of 5000 Hz", None),
        (table("Time (s),x,y,z", 0, 20), "under the limit of 1 Hz", None),
        (HEADER, "no rows of numbers", None),
    ],
    ids=range(12),
)
def test_an_ambiguous_file_names_the_cause_and_an_option_settles_it(text, message, remedy):
    with pytest.raises(HardaError, match=f"file.csv.*({message})"):
        read(text)
    if remedy:
        assert len(read(text, **remedy).signal) == 120


def test_two_recordings_in_one_file_are_not_shuffled_together():
    again = [f"{row / 50 + 0.005},{x},{y},{z},Null" for row, (x, y, z) in enumerate(-VALUES)]
    with pytest.raises(HardaError, match="at sample 121 the time falls"):
        read("\n".join([HEADER, *ROWS, *again]))


def test_every_row_is_used_or_dropped_for_a_reason():
    rows = [
        *ROWS[:30],
        ROWS[29],
        "",
        "0.61,oops,1,1,a",
        "0.62,1,1,1,a,b,c,d",
        ROWS[34],
        ROWS[33],
        *ROWS[35:80],
        *ROWS[100:],
    ]
    recording = read("\n".join([HEADER, *rows]))
    report = recording.reports[0]
    assert (report.rows_read, report.rows_used) == (len(rows), 97)
    assert report.dropped == {"repeated time": 1, "blank": 1, "a cell is empty or no number": 1, "too many cells": 1}
    assert recording.stretches == {0: 0, 80: 2}
    np.testing.assert_allclose(recording.signal[33:], np.r_[VALUES[33:80], VALUES[100:]], atol=1e-6)


def test_two_apps_exports_of_one_motion_line_up():
    def wave(times):
        return np.sin(2 * np.pi * times[:, None] + [0, 1, 2])

    def write(name, header, *columns):
        Path(name).parent.mkdir(exist_ok=True)
        np.savetxt(name, np.column_stack(columns), "%.16g", ",", header=header, comments="")

    fast, late, slow = np.arange(0, 6, 1 / 103), np.arange(0.2, 6, 0.01), np.arange(0.2, 6, 0.04)
    write("phone/Accelerometer.csv", '"Time (s)","X (m/s^2)","Y (m/s^2)","Z (m/s^2)"', fast, 9.80665 * wave(fast))
    write("phone/Gyroscope.csv", '"Time (s)","X (rad/s)","Y (rad/s)","Z (rad/s)"', late, wave(late))
    for name, unit, factor in (("one", "g", 1), ("two", "deg/s", 180 / np.pi)):
        header = f"epoch (ms),elapsed (s),z-axis ({unit}),y-axis ({unit}),x-axis ({unit}),battery"
        write(f"band/{name}.csv", header, 1.7e12 + 1000 * slow, slow - 0.2, factor * wave(slow)[:, ::-1], 90 - slow)
    for folder in ("phone", "band"):
        recording = read_recording(folder, rate=50)
        assert recording.channels == ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
        assert recording.units == ("g",) * 3 + ("rad/s",) * 3
        np.testing.assert_allclose(recording.signal[10:270], np.tile(wave(0.4 + np.arange(260) / 50), 2), atol=0.01)


def test_a_dataframe_reads_as_its_file_does():
    index = pd.date_range("2023-11-14 22:13:20", periods=120, freq="20ms")
    frame = pd.DataFrame(VALUES * 9.80665, index, ["accX", "accY", "accZ"]).assign(activity=7)
    recording = read_recording(frame, units={"acc": "m/s²"})
    np.testing.assert_allclose(recording.signal, VALUES, atol=1e-3)
    assert (recording.stretches, recording.classes) == ({0: 1.7e9}, ("7",))


def test_an_angle_is_bridged_the_short_way_round():
    frame = pd.DataFrame({"time": [0, 0.02, 0.04, 0.08, 0.1], "euler_z (deg)": [170, 174, 178, -174, -170]})
    assert read_recording(frame).signal[:, 0] == pytest.approx([170, 174, 178, -178, -174, -170], abs=0.01)


EAF = """<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="200"/>
<TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="c" TIME_VALUE="2000"/></TIME_ORDER><TIER>
<ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">
<ANNOTATION_VALUE>sit</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>
<ALIGNABLE_ANNOTATION TIME_SLOT_REF1="b" TIME_SLOT_REF2="c">
<ANNOTATION_VALUE>run</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>
</TIER></ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize(
    ("name", "text", "offset"),
    [
        ("labels.csv", "label,label_start,label_end\nsit,0.2,1\nrun,1,2\n", 0),
        ("labels.csv", "My labels\n\nStart;End;Activity\n10,2;11;sit\n;;\n11;12; run \n", -10),
        (
            "labels.csv",
            "label,start,end\nsit,1700000000200000000.000,1700000001000000000.000\nrun,1700000001e9,1700000002e9",
            0,
        ),
        (
            "labels.csv",
            "from,to,name\n2023-11-14 22:13:20.2,2023-11-14 22:13:21,sit\n2023-11-14 22:13:21,2023-11-14 22:13:22,run",
            0,
        ),
        ("labels.txt", "0.2\t1.0\tsit\n1.0\t2.0\trun\n", 0),
        (
            "elan.txt",
            "tier\t\t00:00:00.200\t0.2\t00:00:01.000\t1.0\t00:00:00.800\t0.8\tsit\ntier\t\t00:00:01.000\t1.0\t00:00:02.000\t2.0\t00:00:01.000\t1.0\trun",
            0,
        ),
        ("notes2.eaf", EAF, 0),
    ],
    ids=range(7),
)
def test_intervals_hold_their_start_but_not_their_end_and_other_time_is_unlabelled(name, text, offset):
    read(table("time,x,y,z", 1.7e9, 0.02), "walk/acc.csv")
    Path("walk", name).write_text(text)
    recording = read_recording("walk", label_offset=offset)
    assert (
        np.array([*recording.classes, ""])[recording.labels].tolist()
        == [""] * 10 + ["sit"] * 40 + ["run"] * 50 + [""] * 20
    )
    with pytest.raises(HardaError, match="--label-offset"):
        read_recording("walk", label_offset=1000)


@pytest.mark.parametrize("header", ["time,x (g),y (g),z (g),,,,", ""])
def test_a_spreadsheets_empty_columns_cost_no_rows(wearer, header):
    recording = read_recording(wearer.write("a.csv", header, "{s},{g},,,,"), units="acc=g")
    wearer.check(recording, acc="acc")
