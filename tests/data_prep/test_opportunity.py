import functools
import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import Dataset, HardaError
from harda.data_prep import download, opportunity, prepare
from harda.report import charts

BODY_WORN = np.r_[2:47, 51:60, 64:73, 77:86, 90:99, 103:135]


def table(rows=48):
    """A simulated run in which each value is 1000 times its column number plus its row."""
    values = 1000.0 * np.arange(1, 251) + np.arange(rows)[:, None]
    values[:, 0] = np.round(np.arange(rows) * 1000 / 30)
    values[:, 243:] = 0
    return values


def write(name, values):
    Path("set/dataset").mkdir(parents=True, exist_ok=True)
    path = Path(f"set/dataset/{name}.dat")
    np.savetxt(path, values, fmt="%.0f")
    path.write_text(path.read_text().replace("nan", "NaN"))
    return path


def test_channels_windows_and_the_label_of_the_last_sample():
    values = table()
    values[23, 249], values[36:47, 249], values[35, 243] = 407521, 406516, 4
    write("S4-Drill", values)
    write("S4-ADL5", table(35))
    dataset = prepare("opportunity", "set")
    windows = np.asarray(dataset.windows("subject4", "train"))
    assert windows.shape == (3, 113, 24)
    assert windows[1, :, 0].tolist() == (1000 * BODY_WORN + 12).tolist()
    assert len(set(dataset.info.spec.channels)) == 113
    assert len(dataset.info.classes) == 18
    assert dataset.labels("subject4", "train").tolist() == ["Drink from Cup", "Null", "Null"]
    assert len(dataset.windows("subject4", "test")) == 1
    assert dataset.info.protocol is None
    locomotion = prepare("opportunity", "set", "other.h5", labels="locomotion")
    assert locomotion.labels("subject4", "train").tolist() == ["Null", "Sit", "Null"]
    assert (set(dataset.info.events), locomotion.info.events) == (set(dataset.info.classes) - {"Null"}, ())


def test_the_gestures_get_event_scores_beside_the_weighted_f1(harda, monkeypatch):
    monkeypatch.setattr(charts, "dots", lambda *given: {})
    values = table(72)
    values[30:40, 249] = 407521
    for name in ("S1-ADL1", "S1-ADL4", "S2-ADL1", "S2-ADL4"):
        write(name, values)
    prepare("opportunity", "set")
    printed = harda("benchmark opportunity --seeds 1 --steps 1 --methods source-only").out
    assert "Scores are weighted F1" in printed and "false alarms an hour" in printed
    assert pd.read_csv("results/opportunity/cells.csv")["event_f1"].notna().all()


def test_lost_samples_are_interpolated_and_no_window_spans_a_gap():
    values = table(60)
    values[5:9, 1] = np.nan
    values[30:, 0] += 500
    write("S1-ADL1", values)
    windows = np.asarray(prepare("opportunity", "set").windows("subject1", "train"))
    assert windows[:, 0, 0].tolist() == [2000, 2030]
    np.testing.assert_allclose(windows[0, 0], 2000 + np.arange(24), atol=0.02)


def test_empty_channels_are_dropped_or_take_their_domains_train_mean():
    runs = {"S1-ADL1": table(), "S1-ADL2": table(), "S1-ADL4": table(), "S2-ADL1": table()}
    for values in runs.values():
        values[:, 1] = np.nan
    runs["S1-ADL2"][:, 2] = np.nan
    runs["S1-ADL4"][:, 2] = runs["S2-ADL1"][:, 2] = -50_000  # neither may enter the mean
    for name, values in runs.items():
        write(name, values)
    dataset = prepare("opportunity", "set")
    windows = np.asarray(dataset.windows("subject1", "train"))
    assert windows.shape == (6, 112, 24)
    assert (windows[3:, 0] == 3023.5).all()
    notes = " ".join(dataset.info.notes)
    assert "Dropped 1 channels that are empty in every train run: rkn_up_acc_x." in notes
    assert "S1-ADL2: 1 empty channel(s) took the train mean of subject1: rkn_up_acc_y." in notes


def test_a_windows_copy_of_a_file_reads_the_same():
    path = write("S1-ADL1", table())
    clean = np.asarray(prepare("opportunity", "set").windows("subject1", "train"))
    path.with_name("s1-adl1.DAT").write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
    path.unlink()
    assert np.array_equal(prepare("opportunity", "set", force=True).windows("subject1", "train"), clean)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cells: cells[:-1], "S1-ADL1.dat in set, line 7: 249 columns where 250 are expected"),
        (lambda cells: [*cells[:-1], "12345"], "S1-ADL1.dat in set, line 7: unknown label code 12345 in column 250"),
        (lambda cells: [cells[0], "x", *cells[2:]], "line 7: could not convert string 'x'"),
    ],
)
def test_a_bad_row_is_named(harda, spoil, message):
    path = write("S1-ADL1", table())
    lines = path.read_text().splitlines()
    lines[6] = " ".join(spoil(lines[6].split()))
    path.write_text("\n".join(lines))
    assert message in harda("prepare opportunity set", fails=True).err
    assert not list(Path().glob("data/*"))


def test_other_mistakes_are_named(harda):
    write("S1-ADL1", table())
    archive = Path(shutil.make_archive("set", "zip", "set"))
    archive.write_bytes(archive.read_bytes()[:-200])
    assert "set.zip is cut off" in harda("prepare opportunity set.zip", fails=True).err
    assert "adl1 is in both" in harda("prepare opportunity set --train-runs ADL1 --test-runs adl1", fails=True).err
    assert "Unknown run 'ADL9'" in harda("prepare opportunity set --train-runs ADL9", fails=True).err
    assert "--by does not apply" in harda("prepare opportunity set --by arm", fails=True).err
    with pytest.raises(HardaError, match="Unknown run 'ADL9'"):
        prepare("opportunity", "set", train_runs="ADL2, ADL9")
    harda("prepare opportunity set")
    assert "already exists" in harda("prepare opportunity set", fails=True).err
    write("S1-ADL1", table()[:, :116])
    assert "challenge release" in harda("prepare opportunity set --force", fails=True).err


@pytest.fixture
def server(monkeypatch, tmp_path):
    write("S1-ADL1", table())
    archive = Path(shutil.make_archive("served/set", "zip", "set"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        monkeypatch.setenv("HARDA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(download, "RETRIES", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(opportunity, "URL", f"http://127.0.0.1:{httpd.server_port}/set.zip")
        monkeypatch.setattr(opportunity, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
        yield archive
        httpd.shutdown()


def test_the_download_is_cached(server):
    assert prepare("opportunity").domains == ["subject1"]
    server.unlink()
    assert prepare("opportunity", force=True).domains == ["subject1"]


@pytest.mark.parametrize(("spoil", "cause"), [(lambda path: path.write_bytes(b"other"), "hash"), (Path.unlink, "HTTP")])
def test_a_failed_download_says_how_to_pass_a_copy(server, spoil, cause):
    spoil(server)
    with pytest.raises(HardaError, match=f"(?s){cause}.*harda prepare opportunity FILE.zip"):
        prepare("opportunity")
    assert not list(Path("cache").iterdir())


def test_the_real_rows_give_the_body_worn_channels(real_data):
    original = real_data / "opportunity/S1-Drill_first901rows.dat"
    shutil.copy(original, "S1-Drill.dat")
    alone = prepare("opportunity", ".", "alone.h5")
    assert "empty in every train run: rh_acc_x, rh_acc_y, rh_acc_z." in alone.info.notes[-1]
    write("S2-Drill", table())  # a run that has the right hand's sensor, which is NaN in all 901 rows
    windows = np.asarray(prepare("opportunity", ".").windows("subject1", "train"))
    rows = np.array([line.split() for line in original.read_text().splitlines()], dtype=float)[:, BODY_WORN - 1]
    expected = np.stack([rows[start : start + 24].T for start in range(0, 901 - 23, 12)])
    assert windows.shape == (74, 113, 24)
    assert np.array_equal(windows[~np.isnan(expected)], expected[~np.isnan(expected)])


def test_the_real_excerpt_prepares_and_adapts(real_data, harda):
    options = "--labels locomotion --train-runs ADL2 --test-runs ADL3"
    assert "subject3" in harda(f"prepare opportunity {options}", real_data / "opportunity/locomotion-excerpt.zip").out
    channels = Dataset("data/opportunity.h5").info.spec.channels
    assert channels == tuple(f"rla_imu_{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")
    out = harda("adapt --source subject1 --target subject2 --steps 3").out
    assert "method iimt, backbone deepconvlstm" in out
    assert "weighted F1" in out
