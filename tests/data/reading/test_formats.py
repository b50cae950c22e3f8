"""The same table in each kind of file, devices' own files, and the limits on them."""

import gzip
import json
import lzma
import shutil
import struct
import sys
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pytest
import scipy.io

from harda import Dataset, HardaError, read_recording
from harda.data.reading.tables import text, wearables

HEADER = "Time (s),x (m/s²),y (m/s²),z (m/s²),label"


@pytest.fixture
def csv(wearer):
    return Path(wearer.write("walk.csv", HEADER, "{s},{ms2},café"))


def workbook(name, **sheets):
    """The least that a spreadsheet opens."""
    base = "http://schemas.openxmlformats.org"
    main, links = f'xmlns="{base}/spreadsheetml/2006/main"', f"{base}/officeDocument/2006/relationships"

    def cell(value):
        return (
            f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    def related(kind, *targets):
        each = "".join(f'<Relationship Id="r{n}" Type="{links}/{kind}" Target="{to}"/>' for n, to in enumerate(targets))
        return f'<Relationships xmlns="{base}/package/2006/relationships">{each}</Relationships>'

    with zipfile.ZipFile(name, "w") as book:
        listed = "".join(f'<sheet name="{title}" sheetId="{n + 1}" r:id="r{n}"/>' for n, title in enumerate(sheets))
        book.writestr("_rels/.rels", related("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f'<workbook {main} xmlns:r="{links}"><sheets>{listed}</sheets></workbook>')
        book.writestr(
            "xl/_rels/workbook.xml.rels", related("worksheet", *(f"worksheets/{each}.xml" for each in sheets))
        )
        for title, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/worksheets/{title}.xml", f"<worksheet {main}><sheetData>{body}</sheetData></worksheet>")
    return name


@pytest.mark.parametrize("form", ["cp1252", "utf-16", "utf-8-sig", "gz", "zip", "parquet", "xlsx"])
def test_each_kind_of_file_reads_as_the_csv_does(wearer, csv, form):
    frame, name = pd.read_csv(csv), f"walk.{form}"
    if form == "gz":
        Path(name := "walk.csv.gz").write_bytes(gzip.compress(csv.read_bytes()))
    elif form == "zip":
        shutil.make_archive("walk", "zip", base_dir=csv)
    elif form == "parquet":
        pytest.importorskip("pyarrow")
        frame.set_index("Time (s)").to_parquet(name)
    elif form == "xlsx":
        workbook(name, Notes=[["Walked twice"]], Data=[["My walk"], [], list(frame), *frame.itertuples(index=False)])
    else:
        Path(name := "saved.dat").write_text(csv.read_text(encoding="utf-8"), encoding=form)
    recording = read_recording(name)
    wearer.check(recording, acc="acc")
    assert recording.classes == ("café",)


def test_another_encoding_is_named(csv):
    Path("saved.csv").write_text(csv.read_text(encoding="utf-8").replace("café", "歩く").replace("²", "2"), "shift-jis")
    assert read_recording("saved.csv", encoding="shift-jis").classes == ("歩く",)
    with pytest.raises(HardaError, match="--encoding"):
        read_recording("saved.csv", encoding="utf-8")


def test_a_workbook_may_have_a_sheet_a_sensor_and_one_of_labels(wearer):
    times = np.arange(300) / 50
    acc, gyro = (np.column_stack([times, wearer.truth(kind, times)]).tolist() for kind in ("acc", "gyro"))
    header, labels = [["time", "x", "y", "z"]], [["start", "end", "label"], [0, 6, "walk"]]
    workbook("a.xlsx", Accelerometer=header + acc, Gyroscope=header + gyro, Labels=labels)
    recording = read_recording("a.xlsx")
    wearer.check(recording, acc=("acc", 1), gyro=("gyro", 1))
    assert recording.classes == ("walk",)


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    Path("a.parquet").write_bytes(b"PAR1")
    with pytest.raises(HardaError, match=r"pip install '.\[parquet\]'"):
        read_recording("a.parquet")


@pytest.mark.parametrize("suffix", ["csv.gz", "zip", "xlsx", "parquet", "cwa", "bin", "gt3x", "csv"])
def test_a_damaged_file_is_refused_in_words(csv, suffix):
    Path(f"a.{suffix}").write_bytes(gzip.compress(csv.read_bytes())[:2000])
    with pytest.raises(HardaError, match=f"a.{suffix}"):
        read_recording(f"a.{suffix}")


def test_blocks_of_text_leave_no_seam(wearer, monkeypatch):
    rows = [
        line
        for take in range(3)
        for line in wearer.lines(f"{{s}},{{g}},{take},a{take}", np.arange(100) / 50 + take / 1e3)
    ]
    whole = read_recording(wearer.save("a.csv", "time,x,y,z,trial,label", *rows))
    monkeypatch.setattr(text, "_FIRST_BLOCK", len("\n".join(rows[:100])))
    monkeypatch.setattr(text, "_BLOCK", 700)
    in_blocks = read_recording("a.csv")
    assert list(in_blocks.stretches) == list(whole.stretches) == [0, 100, 200]
    assert np.array_equal(in_blocks.signal, whole.signal) and np.array_equal(in_blocks.labels, whole.labels)


def test_a_cwa_is_timed_by_its_sectors_however_it_is_cut_into_pieces(wearer, monkeypatch):
    from simulated import write_cwa

    monkeypatch.setattr(wearables, "_FIRST_PIECE", 1024)
    monkeypatch.setattr(wearables, "_PIECE", 1536)
    write_cwa(Path("a.cwa"), 15 * 80, 101.5, lambda times: wearer.truth("acc", times))  # set to 100 Hz, it runs fast
    recording = read_recording("a.cwa")
    wearer.check(recording, 101.5, 15 * 80 / 101.5, tolerance=0.04, acc="acc")
    assert recording.reports[0].rows_used == 15 * 80

    content = bytearray(Path("a.cwa").read_bytes())
    struct.pack_into("<H", content, 1024 + 512 * 7 + 100, 0x7ABC)
    Path("a.cwa").write_bytes(content)
    recording = read_recording("a.cwa")
    assert len(recording.stretches) == 2
    assert recording.reports[0].dropped == {"a damaged page of samples": 1}


@pytest.mark.parametrize(
    ("name", "rate_hz", "stretches", "samples", "mean"),
    [
        ("axivity_ax3.cwa", 98.9, 1, 17_400, (0.778, 0.127, 0.292)),
        ("geneactiv.bin", 85.7, 1, 5031, (-0.517, 0.290, -0.456)),
        ("actigraph.gt3x", 30, 24, 17_640, (0.079, -0.048, 0.124)),
    ],
)
def test_a_devices_own_file_gives_what_reference_readers_give(real_data, name, rate_hz, stretches, samples, mean):
    recording = read_recording(real_data / "exports/binary" / name)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=0.002)
    assert (len(recording.stretches), recording.reports[0].rows_used) == (stretches, samples)
    assert recording.signal.mean(axis=0) == pytest.approx(mean, abs=0.005)


def test_each_limit_is_named(wearer, csv):
    def refused(message, name, **options):
        with pytest.raises(HardaError, match=message):
            read_recording(name, **options)

    refused("2,001 columns, over the limit of 2,000", wearer.save("wide.csv", *[",".join(["1.5"] * 2001)] * 3))
    refused("2,001 columns", pd.DataFrame(np.ones((3, 2001))))
    refused("a line of over", wearer.save("line.csv", "1," * 2**17))
    refused("1,000 different labels", wearer.write("a.csv", "time,x,y,z,label", "{s},{g},note {n}", seconds=21))
    refused("1,000 people", wearer.write("a.csv", "time,x,y,z,user", "{s},{g},u{n}", seconds=21))
    notes = (f"{n},{n + 1},note {n}" for n in range(1001))
    refused("1,000 different labels", csv, labels=wearer.save("labels.csv", "start,end,label", *notes))
    with Path("labels.json").open("wb") as file:
        file.truncate(2**24 + 1)
    refused("over the limit of 16 MiB", csv, labels="labels.json")


@pytest.mark.parametrize("name", ["ходьба", "çay", "歩く", "é"])
def test_a_few_letters_of_utf_8_are_not_taken_for_cp1252(wearer, csv, name):
    labels = wearer.save("labels.csv", "start,end,label", f"0,5,{name}")
    assert name in read_recording(csv, labels=labels).classes


def test_a_file_is_known_by_its_bytes_and_not_by_its_name(wearer, csv):
    from simulated import write_cwa

    Path("packed.csv").write_bytes(gzip.compress(csv.read_bytes()))
    shutil.copy(csv, "text.xls")
    frame = pd.read_csv(csv)
    workbook("book.csv", Data=[list(frame), *frame.itertuples(index=False)])
    write_cwa(Path("axivity.dat"), 640, 100, lambda times: wearer.truth("acc", times))
    for name in ("packed.csv", "text.xls", "book.csv"):
        wearer.check(read_recording(name), acc="acc")
    assert read_recording("axivity.dat").reports[0].rows_used > 500


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: scipy.io.savemat(file, {"x": np.ones(9)}), "a MATLAB file.*writematrix"),
        (lambda file: np.save(file, np.ones(9)), "a NumPy file.*savetxt"),
        (lambda file: np.savez(file, x=np.ones(9)), "a NumPy file"),
        (lambda file: pd.DataFrame({"x": [1]}).to_pickle(file), "a Python pickle"),
        (lambda file: file.write(lzma.compress(b"1,2\n")), "an archive.*unpack it"),
        (lambda file: file.write(bytes(range(256)) * 9), "no text"),
    ],
)
def test_a_binary_file_that_is_not_read_is_named_with_its_remedy(write, message):
    with Path("a.csv").open("wb") as file:
        write(file)
    with pytest.raises(HardaError, match=rf"a\.csv is {message}"):
        read_recording("a.csv")


def test_edge_impulses_json_is_read_alone_and_in_a_folder(wearer):
    sensors = [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]
    payload = {"interval_ms": 16, "sensors": sensors}
    payload["values"] = (9.80665 * wearer.truth("acc", 0.016 * np.arange(375))).tolist()
    wearer.save("walk/walk.1a2b.json", json.dumps({"protected": {"ver": "v1"}, "payload": payload}))
    for path in ("walk/walk.1a2b.json", "walk"):
        wearer.check(read_recording(path), 62.5, acc="acc")
    wearer.save("b.json", json.dumps({"payload": payload | {"sensors": sensors[:2]}}))
    with pytest.raises(HardaError, match="names 2 sensors, but has 3"):
        read_recording("b.json")
    wearer.save("c.json", json.dumps({"payload": payload})[:-99])
    with pytest.raises(HardaError, match=r"c\.json is damaged"):
        read_recording("c.json")


def test_a_study_file_tells_a_workbooks_sheets_apart(wearer, harda):
    times = np.arange(400) / 50
    rows = {
        name: np.column_stack([times, sign * wearer.truth("acc", times)]) for name, sign in (("walk", 1), ("sit", -1))
    }
    Path("set/anna").mkdir(parents=True)
    workbook("set/anna/all.xlsx", **{name: [["time", "ax", "ay", "az"], *own.tolist()] for name, own in rows.items()})
    harda("inspect set --study study.toml")
    Path("study.toml").write_text(Path("study.toml").read_text().replace('label = "sit"', 'label = "lie"'))
    harda("prepare recordings set --study study.toml")
    recordings = Dataset("data/recordings.h5").ledger["recordings"]
    assert {Path(name).name: list(own["windows"]) for name, own in recordings.items()} == {
        "walk": ["walk"],
        "sit": ["lie"],
    }
