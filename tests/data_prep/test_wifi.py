import shutil
from pathlib import Path

import numpy as np
import pytest

from harda import Dataset, HardaError
from harda.data_prep import prepare


def write(input_name, annotation_name, activity, value=0, rate_hz=50, active=None):
    """A simulated file of 3 s whose amplitudes are `value`, with the activity in the rows `active`."""
    Path("set/Data").mkdir(parents=True, exist_ok=True)
    rows = 3 * rate_hz
    table = np.column_stack([150 + np.arange(rows) / rate_hz, np.full((rows, 90), value), np.full((rows, 90), 99)])
    np.savetxt(f"set/Data/input_{input_name}.csv", table, fmt="%.5g", delimiter=",")
    words = np.full(rows, "NoActivity")
    words[active or slice(None)] = activity
    if annotation_name:
        Path(f"set/Data/annotation_{annotation_name}.csv").write_bytes("\r\n".join([*words, ""]).encode())


@pytest.mark.parametrize("form", ["folder", "zip", "gztar"])
def test_both_rooms_pair_by_name_and_hold_out_whole_recordings(form):
    for trial in range(1, 11):
        write(f"161219_siamak_bed_{trial}{'.dat' * (trial % 2)}", f"siamak_bed_{trial}", "bed", trial)
    write("161220_sankalp_walk_1", "sankalp_walk_1", "walk", -5)
    for trial in (1, 2, 3):
        write(f"run_170308_1405_0{trial}", f"run_170308_1405_0{trial}", "run", 20 + trial)
    dataset = prepare("wifi", "set" if form == "folder" else shutil.make_archive("set", form, "set"))

    def contents(domain, split):
        values = np.asarray(dataset.windows(domain, split)).mean(axis=(1, 2))
        return set(zip(dataset.labels(domain, split), values, strict=True))

    assert contents("room-a", "train") == {("walk", -5), *(("bed", trial) for trial in range(1, 8))}
    assert contents("room-a", "test") == {("bed", 8), ("bed", 9), ("bed", 10)}
    assert (contents("room-b", "train"), contents("room-b", "test")) == ({("run", 21), ("run", 22)}, {("run", 23)})
    assert dataset.info.protocol is None


@pytest.mark.parametrize(
    ("rate_hz", "last_row", "windows"), [(50, 50, 2), (50, 51, 3), (1000, 1000, 2), (1000, 1001, 3)]
)
def test_a_window_needs_more_than_60_percent_at_the_files_own_rate(rate_hz, last_row, windows):
    write("fall_170308_1405_01", "fall_170308_1405_01", "fall", rate_hz=rate_hz, active=slice(last_row))
    dataset = prepare("wifi", "set")
    assert dataset.windows("room-b", "train").shape == (windows, 90, rate_hz)
    assert dataset.info.spec.stride == rate_hz // 5


def test_files_that_cannot_be_used_are_named():
    for trial in (1, 2, 3):
        write(f"161219_siamak_bed_{trial}", f"siamak_bed_{trial}" if trial < 3 else None, "bed")
    Path("set/Data/annotation_siamak_bed_2.csv").write_text("bed\n" * 144)
    assert prepare("wifi", "set").info.notes == (
        "Left out Data/input_161219_siamak_bed_3.csv: there is no annotation_siamak_bed_3.csv.",
        "Left out Data/input_161219_siamak_bed_2.csv: it has 150 rows and its annotation 144.",
    )
    Path("set/Data/annotation_siamak_bed_2.csv").write_text("bed\ndance\n")
    with pytest.raises(HardaError, match="line 2: unknown label 'dance'"):
        prepare("wifi", "set", force=True)


@pytest.mark.parametrize("rows", [145, 148, 155])
def test_an_annotation_that_is_a_few_rows_off_keeps_its_recording(rows):
    write("161219_siamak_bed_1", "siamak_bed_1", "bed")
    Path("set/Data/annotation_siamak_bed_1.csv").write_text("NoActivity\n" * 100 + "bed\n" * (rows - 100))
    dataset = prepare("wifi", "set")
    assert dataset.index("room-a", "train")["start"].tolist() == [90, 100]
    assert f"150 rows and its annotation {rows}" in dataset.info.notes[0]


@pytest.mark.parametrize(("start", "between", "end"), [("", ";", ""), ("", "\t", "\t"), ('"', '";"', '"')])
def test_a_file_that_a_spreadsheet_saved_again_reads_the_same(start, between, end):
    write("161219_siamak_bed_1", "siamak_bed_1", "bed", -2.5)
    path = Path("set/Data/input_161219_siamak_bed_1.csv")
    rows = [line.replace(",", between).replace(".", ",") for line in path.read_text().splitlines()]
    path.write_text("".join(f"{start}{row}{end}\n" for row in rows))
    assert np.array_equal(prepare("wifi", "set").windows("room-a", "train"), np.full((11, 90, 50), -2.5))


def test_a_cut_off_tar_archive_is_named():
    for trial in (1, 2, 3):
        write(
            f"161219_siamak_bed_{trial}", f"siamak_bed_{trial}", "bed", np.random.default_rng(trial).random((150, 90))
        )
    archive = Path(shutil.make_archive("set", "gztar", "set"))
    archive.write_bytes(archive.read_bytes()[:-9000])
    with pytest.raises(HardaError, match="cut off"):
        prepare("wifi", archive)


def test_the_real_pilot_has_people_but_no_rooms(real_data, harda):
    assert "--by person" in harda("prepare wifi", real_data / "wifi-pilot.zip", fails=True).err
    assert "90 channels x 50 samples at 50 Hz" in harda("prepare wifi --by person", real_data / "wifi-pilot.zip").out
    assert "macro F1" in harda("adapt --source kazuki --target siamak --steps 3").out


def test_the_published_phases_lose_their_line_and_are_kept():
    write("161219_siamak_bed_1", "siamak_bed_1", "bed")
    path, curve = Path("set/Data/input_161219_siamak_bed_1.csv"), 0.3 * np.cos(np.linspace(-np.pi, np.pi, 30))
    table = np.loadtxt(path, delimiter=",")
    table[:, 91:] = np.tile(curve + 0.2 * np.arange(30), 3) + np.random.default_rng(0).uniform(0, 20, (150, 1))
    np.savetxt(path, table, delimiter=",")
    phases = np.asarray(Dataset(prepare("wifi", "set").path, phase=True).windows("room-a", "train"))[:, 90:]
    np.testing.assert_allclose(phases[3, :30].T, np.tile(curve - curve.mean(), (50, 1)), atol=1e-3)
