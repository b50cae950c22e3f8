import io
import json
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.signal import resample_poly

from harda import Dataset, HardaError
from harda.data_prep import hapt, prepare


def write(name, value=0.0, seconds=10, rate_hz=50, header="time,acc_x,acc_y,acc_z", gravity=1.0):
    """A simulated recording whose x axis is `value`."""
    path, times = Path("set", name), np.arange(seconds * rate_hz) / rate_hz
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = [times, np.full(len(times), value), 0.1 * gravity * np.sin(5 * times), np.full(len(times), gravity)]
    np.savetxt(path, np.column_stack(columns), "%.6g", ",", header=header, comments="")


def contents(dataset, domain, split):
    values = np.asarray(dataset.windows(domain, split))[:, 0].mean(axis=1).round(3).astype(str)
    return set(zip(dataset.labels(domain, split), values, strict=True))


@pytest.mark.parametrize(
    "form", ["{}/trial{}.csv", "{}_{}.csv", "{}.{}.csv", "{}/{}/Accelerometer.csv", "{}{}_acc.csv"]
)
def test_names_give_labels_and_whole_recordings_can_be_held_out(form):
    for trial in (1, 2, 10):
        write("anna/" + form.format("walk", trial), trial / 100)
        write("anna/" + form.format("sit", trial), -trial / 100)
    write("ben/session1.csv", seconds=100)
    dataset = prepare("recordings", "set", split="recordings")
    assert contents(dataset, "anna", "train") == {
        ("walk", "0.01"),
        ("walk", "0.02"),
        ("sit", "-0.01"),
        ("sit", "-0.02"),
    }
    assert contents(dataset, "anna", "test") == {("walk", "0.1"), ("sit", "-0.1")}
    assert contents(dataset, "ben", "train") == {("", "0.0")}
    assert dataset.info.spec.model_dump(include={"shape", "stride", "modality"}) == {
        "shape": (3, 100),
        "stride": 50,
        "modality": "imu",
    }


def test_one_recording_of_each_activity_leaves_every_class_on_both_sides():
    for activity in ("walk", "run", "sit", "lie"):
        write(f"anna/{activity}.csv")
    dataset = prepare("recordings", "set")
    assert set(dataset.labels("anna", "train")) == set(dataset.labels("anna", "test")) == {"walk", "run", "sit", "lie"}


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["circle", "zigzag_2", "session1"], {"circle", "zigzag", ""}),
        (["walk"], {"walk"}),
        (["left", "right"], {"left", "right"}),
        (["monday/walk", "monday/sit", "tuesday/walk"], {"walk", "sit"}),
        (["dws_1/sub_1", "dws_2/sub_1", "ups_3/sub_1"], {"dws", "ups"}),
        (["a01/s1", "a02/s1"], {"a01", "a02"}),
        (["monday", "tuesday"], {""}),
        (["left_wrist", "right_wrist"], {""}),
        (["2024-03-01/data", "2024-03-02/data"], {""}),
        (
            ["walk-fast_Band_2024-03-01T10_A1B2C3D4E5F6", "run-slow_Band_2024-03-02T11_A1B2C3D4E5F6"],
            {"walk-fast", "run-slow"},
        ),
        (["anna"], {""}),
    ],
)
def test_only_names_that_may_be_classes_become_labels(names, classes):
    for name in names:
        write(f"anna/{name}.csv", seconds=3)
    dataset = prepare("recordings", "set")
    assert {*dataset.labels("anna", "train"), *dataset.labels("anna", "test")} == classes


def test_a_label_file_displaces_no_name_but_one_that_is_no_class():
    for number, name in enumerate(["anna/alpha", "anna/beta", "ben/flick", "ben/swirl", "ben/walk"]):
        write(f"{name}.csv", number / 10)
    for name in ("anna/alpha", "anna/beta", "ben/walk"):
        Path(f"set/{name}.labels.csv").write_text("start,end,label\n0,4.5,trip\n")
    dataset = prepare("recordings", "set")
    found = [{*dataset.labels(domain, "train"), *dataset.labels(domain, "test")} for domain in dataset.domains]
    assert found == [{"trip", ""}, {"flick", "swirl", "walk", "trip"}]


@pytest.mark.parametrize("label", ["", "trip"])
def test_a_sheet_changes_only_the_rows_that_were_filled_in(label):
    write("ben/flick.csv", 0.1, 30)
    write("ben/swirl.csv", 0.2, 30)
    before = prepare("recordings", "set", "before.h5").counts().sum(axis=1).to_dict()
    rows = f"0,10,walk,{label},flick.csv\n0,10,sit,,swirl.csv\n"
    Path("set/ben/labels.csv").write_text(f"start,end,guess,label,recording\n{rows}")
    after = prepare("recordings", "set").counts().sum(axis=1).to_dict()
    assert after["swirl"] == before["swirl"] and not {"walk", "sit"} & after.keys()
    assert (after.keys() >= {"trip", "flick"} and after["trip"] <= 10) if label else after == before


def add_column(name, **cells):
    path = Path("set", name)
    pd.read_csv(path).assign(**cells).to_csv(path, index=False)


def test_a_label_column_that_never_changes_gives_way_to_names():
    for name in ("anna/walk/1.csv", "anna/sit/1.csv"):
        write(name)
        add_column(name, label=0)
    assert prepare("recordings", "set").info.classes == ("sit", "walk")


@pytest.mark.parametrize(("ours", "theirs"), [(["Walk", "Sit"], ["walk", "sit"]), (["walk", "sit"], ["WALK", "7"])])
def test_a_targets_labels_leave_the_sources_classes_alone(ours, theirs):
    for name in ours:
        write(f"source/{name}.csv")
    write("a_target/day.csv")
    add_column("a_target/day.csv", label=np.repeat(theirs, 250))
    dataset = prepare("recordings", "set")
    assert set(dataset.labels("source", "train")) == set(ours)
    assert set(dataset.labels(["source", "a_target"], "train")) - {"", "7"} == set(ours)
    dataset.spell_like(ours)
    assert dataset.labels("a_target", "train")[0] == ours[0]


@pytest.mark.parametrize("seconds", [10, 3])
def test_names_do_not_move_the_split(seconds):
    for number, name in enumerate(["walk_1", "walk_2", "walk_3", "sit_1", "sit_2", "sit_3"]):
        write(f"named/{name}.csv", number / 10, seconds)
        write(f"plain/{number}.csv", number / 10, seconds)
    dataset = prepare("recordings", "set")
    for split in ("train", "test"):
        named, plain = (sorted(each.tobytes() for each in dataset.windows(own, split)[:]) for own in dataset.domains)
        assert named == plain != []
    assert any(note.count("is a copy of") == 2 and "and 4 more" in note for note in dataset.info.notes)


def test_a_pattern_sorts_a_flat_folder(harda):
    for number, start in enumerate(["A-bench-heavy", "A-squat-light", "B-bench-heavy2", "B-squat-heavy"]):
        for sensor in ("Accelerometer_12.500Hz", "Gyroscope_25.000Hz"):
            write(
                f"{start}_MetaWear_2019-01-1{number}T16.10.08.270_C42732BE255C_{sensor}_1.4.4.csv",
                number,
                header="t,x,y,z",
            )
    write("stray.txt")
    assert "stray.txt (--pattern does not match it)" in harda("prepare recordings set --pattern {domain}-{label}-*").out
    dataset = Dataset("data/recordings.h5")
    assert dataset.info.spec.shape[0] == 6
    assert contents(dataset, "A", "train") == {("bench", "0.0"), ("squat", "1.0")}
    assert contents(dataset, "B", "test") == {("bench", "2.0"), ("squat", "3.0")}
    assert "matches none" in harda("prepare recordings set --pattern {domain}+* --force", fails=True).err


def test_a_column_gives_the_domains(harda):
    write("a.csv", 0.1)
    write("b.csv", 0.2 * 9.80665, gravity=9.80665)
    people = [pd.read_csv(f"set/{name}.csv").assign(user=user, label="walk") for name, user in (("a", 7), ("b", 8))]
    Path("flat/lab").mkdir(parents=True)
    pd.concat(people).sort_values("time").to_csv("all.csv", index=False)
    assert prepare("recordings", "all.csv", "guessed.h5", units="8:acc=m/s2").domains == ["7", "8"]
    harda("prepare recordings all.csv --domain-column user --units 8:acc=m/s2")
    dataset = Dataset("data/recordings.h5")
    assert [contents(dataset, user, "train") for user in dataset.domains] == [{("walk", "0.1")}, {("walk", "0.2")}]

    Path("all.csv").rename("flat/lab/all.csv")
    together = prepare("recordings", "flat", "together.h5", units={"acc": "g"}, channels="acc_x")
    assert contents(together, "lab", "train") == {("walk", "0.1"), ("walk", "1.961")}
    assert any("holds 2 people" in note for note in together.info.notes)


def test_a_zip_of_the_folder_and_a_domain_with_a_comma():
    write("anna, left/walk.csv")
    write("anna, left/sit.csv", 0.1)
    dataset = prepare("recordings", shutil.make_archive("all", "zip", base_dir="set"))
    assert contents(dataset, "anna left", "train") == {("walk", "0.0"), ("sit", "0.1")}


def test_one_label_file_may_name_the_recordings_of_a_folder():
    write("anna/1.csv", 0.1)
    write("anna/2.csv", 0.2)
    Path("set/anna/labels.csv").write_text("start,end,label,recording\n0,10,walk,set/anna/1.csv\n0,10,sit,2.csv\n")
    assert contents(prepare("recordings", "set"), "anna", "train") == {("walk", "0.1"), ("sit", "0.2")}


def test_what_is_inferred_is_printed_and_can_be_overridden(harda):
    write("anna/day1.csv", 0.1, header="time,acc_x,acc_y,acc_z")
    write("anna/day2.csv", 0.2, rate_hz=25)
    Path("set/anna/day1.labels.csv").write_text("start,end,label\n0,5,walk\n")
    Path("set/anna/photo.jpg").write_bytes(b"x")
    out = " ".join(harda("prepare recordings set").out.split())
    for fact in (
        "Resampled to 25 Hz",
        "labels from day1.labels.csv",
        "750 rows read = 750 used + 0 dropped",
        "photo.jpg",
    ):
        assert fact in out
    options = "--rate 10 --window 500ms --stride 0.5 --test *2.csv --label-offset 5 --channels acc_x --out other.h5"
    assert "1 channels x 5 samples at 10 Hz, one every 5" in harda(f"prepare recordings set {options}").out
    assert "rate = 9000.0 is not valid" in harda("prepare recordings set --rate 9000 --force", fails=True).err
    assert "a window must have" in harda("prepare recordings set --window 999min --force", fails=True).err
    Path("set/anna/day1.labels.csv").rename("set/anna/other.labels.csv")
    assert "fits none of the recordings" in harda("prepare recordings set --force", fails=True).err


def test_unstated_units_that_disagree_stop_it(harda):
    write("anna/day.csv", header="time,x (g),y (g),z (g)")
    write("ben/day.csv", gravity=9.80665)
    assert "--units 'ben:acc=m/s2'" in harda("prepare recordings set", fails=True).err
    assert not list(Path().glob("data/*"))
    dataset = prepare("recordings", "set", units={"ben:acc": "m/s2"})
    np.testing.assert_allclose(dataset.windows("ben", "train"), dataset.windows("anna", "train"), atol=1e-5)
    with pytest.raises(HardaError, match="has the domains anna, ben"):
        prepare("recordings", "set", force=True, units={"bob:acc": "g"})


def test_hapt_as_a_users_folders_gives_the_same_signals_and_labels(real_data, harda):
    official = prepare("hapt", real_data / "hapt.zip", "official.h5")
    with zipfile.ZipFile(real_data / "hapt.zip") as archive:
        files = {
            name: np.loadtxt(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.startswith("RawData/")
        }
    segments = files["RawData/labels.txt"]
    for user, experiment in ((2, 3), (2, 4), (11, 22), (11, 23)):
        signal = np.hstack([files[f"RawData/{kind}_exp{experiment:02}_user{user:02}.txt"] for kind in ("acc", "gyro")])
        names, stem = (
            [f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz"],
            "first" if experiment in (3, 22) else "later",
        )
        units, rate_hz = ["g"] * 3 + ["rad/s"] * 3, 50
        if user == 11:
            signal = resample_poly(signal, 8, 5, padtype="line") * ([9.80665] * 3 + [180 / np.pi] * 3)
            units, rate_hz = ["m/s^2"] * 3 + ["deg/s"] * 3, 80
        frame = pd.DataFrame(signal, columns=[f"{name} ({unit})" for name, unit in zip(names, units, strict=True)])
        Path(f"set/subject{user}").mkdir(parents=True, exist_ok=True)
        frame = frame.iloc[:, :: -1 if user == 11 else 1].assign(time=np.arange(len(frame)) / rate_hz)
        frame.to_csv(f"set/subject{user}/{stem}.csv", index=False)
        own = segments[(segments[:, 0] == experiment) & (segments[:, 2] <= 6)]
        intervals = {
            "start": (own[:, 3] - 1) / 50,
            "end": own[:, 4] / 50,
            "label": np.array(hapt.CLASSES)[own[:, 2].astype(int) - 1],
        }
        pd.DataFrame(intervals).to_csv(f"set/subject{user}/{stem}.labels.csv", index=False)

    ours = prepare("recordings", "set", "ours.h5", window="2.56s", stride="1.28s", test="later.csv")
    for domain, error in (("subject2", 1e-6), ("subject11", 0.02)):
        for split in ("train", "test"):
            with h5py.File("official.h5") as file:
                index = official.index(domain, split)
                rows = (index["start"] - file["stretches/offset"][:][index["stretch"]]).to_numpy() // 64
            expected = np.asarray(official.windows(domain, split))
            assert np.sqrt(np.mean((ours.windows(domain, split)[rows] - expected) ** 2)) < error
            assert np.array_equal(ours.labels(domain, split)[rows], official.labels(domain, split))
    for path in Path("set/subject11").glob("*.labels.csv"):
        path.unlink()
    harda("prepare recordings set")
    assert "no score" in harda("adapt --source subject2 --target subject11 --steps 3").out


def test_a_target_that_spells_its_labels_in_another_case_is_scored(harda):
    for value, name in enumerate(["source/Walk", "source/Sit", "target/walk", "target/sit"]):
        write(f"{name}.csv", value)
    harda("prepare recordings set")
    for command in ("adapt --source source --steps 2 --recipe paper --out run", "evaluate run"):
        assert json.loads(harda(f"{command} --target target --json").out)["scores"]["majority"]["accuracy"] == 0.5
