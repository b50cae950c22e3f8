"""A folder as a whole: its study file, its questions and its ledger. All signals are simulated."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

from harda import Adapter, Dataset, HardaError, read_recording
from harda.data_prep import prepare

ACC = "time,x (g),y (g),z (g)"


@pytest.fixture
def write(wearer):
    """No two files are alike, and the mean of each one's y axis is its `level`."""
    rng = np.random.default_rng(0)

    def to_file(name, top=ACC, row="{s},{own}", level=0.0, seconds=10, rate_hz=50, scale=1, **more):
        own = wearer.truth("acc", np.arange(round(seconds * rate_hz)) / rate_hz) + np.array([0, level, 0])
        own = scale * (own + rng.normal(0, 0.01, own.shape))
        return wearer.write(f"set/{name}", top, row, rate_hz, seconds, own=own, **more)

    return to_file


def edit(old, new, path="study.toml"):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text, text
    Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")


def prepared(**options):
    return prepare("recordings", "set", force=True, **options)


def classes(dataset):
    return {name: {*dataset.labels(name, "train"), *dataset.labels(name, "test")} for name in dataset.domains}


def content(dataset):
    parts = [(name, split) for name in dataset.domains for split in ("train", "test")]
    return dataset.info.spec, [
        (each, dataset.windows(*each)[:].tobytes(), list(dataset.labels(*each))) for each in parts
    ]


@pytest.fixture
def mixed(write):
    write("anna/walk_1.csv")
    write("anna/sit é.txt", "", "{ms};{own}", sep=";")
    write("ben/monday/Accelerometer.csv", "time,x (m/s^2),y (m/s^2),z (m/s^2)", scale=9.80665)
    write("ben/monday/Gyroscope.csv", "time,x,y,z", "{s},{rad}")
    Path("set/ben/monday/labels.csv").write_text("start,end,label\n0,5,walk\n")
    write("cara/day 50Hz.csv", "ax,ay,az,activity", "{own},sit")


def test_an_untouched_study_file_changes_nothing(mixed, harda):
    assert "Wrote study.toml" in harda("inspect set --study study.toml").out
    written = Path("study.toml").read_text(encoding="utf-8")
    study = tomllib.loads(written)
    assert study["files"]["anna/walk_1.csv"] == {"layout": "2", "domain": "anna", "label": "walk"}
    assert study["layouts"]["1"]["time_unit"] == "ms" and "guessed" in written and "stated" in written
    assert content(prepared(study="study.toml")) == content(prepared())
    harda("inspect set --study study.toml")
    assert Path("study.toml").read_text(encoding="utf-8") == written


def test_a_zips_study_names_its_members(mixed, harda):
    shutil.make_archive("all", "zip", base_dir="set")
    harda("inspect all.zip --study study.toml")
    edit('label = "walk"', 'label = "stroll"')
    found = classes(prepare("recordings", "all.zip", study="study.toml"))
    assert found == {"anna": {"sit é", "stroll"}, "ben": {"walk", ""}, "cara": {"sit"}}


def test_no_question_about_classes_or_people_stops_a_prediction(write):
    for name in ("flick_anna", "flick_ben", "swirl_anna", "swirl_ben"):
        write(f"{name}.csv")
    write("both.csv", f"{ACC},subject,label,activity", "{s},{own},{who},a,{who}", who=np.repeat([1, 2], 250))
    Path("set/labels.csv").write_text("1,2\n3,4\n")
    X = np.random.default_rng(0).normal(size=(8, 3, 100))
    model = Adapter(recipe="paper", steps=2, channels="acc_x,acc_y,acc_z", rate_hz=50).fit(X, [0, 1] * 4)
    assert model.timeline("set").windows["recording"].nunique() == 6


def test_each_decision_can_be_corrected(mixed, harda):
    harda("inspect set --study study.toml")
    edit('domain = "anna", label = "walk"', 'domain = "dora", label = "stroll"')
    edit('units.acc = "m/s2"', 'units.acc = "g/19.6133"')
    edit('roles.4 = "label"', 'roles.4 = "-"')
    edit("input_rate = 50.0", "input_rate = 100")
    edit('# rename = { "0" = "sit", "1" = "walk" }', 'rename = { walk = "go" }\nskip = "*.txt"')
    dataset = prepared(study="study.toml")
    assert classes(dataset) == {"ben": {"go", ""}, "cara": {""}, "dora": {"stroll"}}
    assert dataset.windows("ben", "train")[:][:, 2].mean() == pytest.approx(0.4, abs=0.02)
    assert dataset.ledger["recordings"][str(Path("set/cara/day 50Hz.csv"))]["seconds"] == pytest.approx(5, abs=0.1)


def test_a_study_can_name_columns_and_join_files(write, harda):
    for name, row in (("one", "{s},{own}"), ("two", "{s},{dps}")):
        write(f"anna/{name}/data.csv", f"t,{name}1,{name}2,{name}3", row)
    assert "no channel in common" in harda("inspect set --study study.toml").out
    for name, sensor in (("one", "wrist_acc"), ("two", "wrist_gyro")):
        for number, axis in enumerate("xyz", 1):
            edit(f'= "{name}{number}"', f'= "{sensor}_{axis}"')
        edit(f'label = "{name}"', 'label = "walk", recording = "anna/both"')
    dataset = prepared(study="study.toml")
    assert dataset.info.spec.channels[::3] == ("wrist_acc_x", "wrist_gyro_x")
    assert classes(dataset) == {"anna": {"walk"}}


def test_all_open_questions_are_asked_at_once_and_can_be_answered(write):
    for name in ("flick_anna", "flick_ben", "swirl_anna", "swirl_ben"):
        write(f"{name}.csv", "ax,ay,az", "{own}")
    Path("study.toml").write_text("mine")
    for _ in range(2):
        with pytest.raises(HardaError, match=r"(?s)states no rate.*3 more.*Which is the class.*--study study-2.toml"):
            prepared()
    assert Path("study.toml").read_text() == "mine" and not list(Path().glob("data/*"))
    edit("# input_rate = 50", "input_rate = 50", "study-2.toml")
    edit('# pattern = "{label}_*"', 'pattern = "{label}_{domain}"', "study-2.toml")
    assert classes(prepared(study="study-2.toml")) == {"anna": {"flick", "swirl"}, "ben": {"flick", "swirl"}}


@pytest.mark.parametrize("answer", ['labels = "folder"', 'pattern = "{label}/*"'])
def test_one_line_turns_the_subfolders_into_classes(write, harda, answer):
    for name in ("flick/1", "flick/2", "swirl/1"):
        write(f"{name}.csv")
    assert "no labels were found" in harda("inspect set --study study.toml").out
    edit("[options]\n", f"[options]\n{answer}\n")
    assert classes(prepared(study="study.toml")) == {"set": {"flick", "swirl"}}
    assert classes(prepared(domain_column="none")) == {"set": {"flick", "swirl"}}


def test_another_folder_gets_the_layouts_but_not_the_labels(write, harda):
    write("monday.csv", "a,b,c", "{own}")
    harda("inspect set --study study.toml --input-rate 50 --labels file")
    edit('labels = "file"', "")
    edit('"monday.csv" = { layout = "1"', '"monday.csv" = { label = "walk", layout = "1"')
    for old, new in zip("abc", ("gyro_z", "gyro_y", "gyro_x"), strict=True):
        edit(f'= "{old}"', f'= "{new}"')
    shutil.copytree("set", "other")
    own, other = (read_recording(f"{folder}/monday.csv", study="study.toml") for folder in ("set", "other"))
    assert own.channels == other.channels == ("gyro_x", "gyro_y", "gyro_z")
    assert (own.classes, other.classes) == (("walk",), ())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[options]", "[options]\nwindw = 1", "Did you mean 'window'"),
        ("[options]", "[options]\nrate = 0", "options.rate = 0"),
        ("[files]", "[files", "not valid TOML"),
        ('layout = "1"', 'layout = "9"', "not in \\[layouts\\]"),
        ('units.acc = "g"', 'units.acc = "furlongs"', "The units of acc are"),
        ('"acc_y"', '"acc_x"', "two columns with the role acc_x"),
        ('"x (g)", "y (g)"', '"y (g)", "x (g)"', "other columns than the `header`"),
    ],
)
def test_a_mistake_in_a_study_file_is_named(write, harda, old, new, message):
    write("anna/walk.csv")
    harda("inspect set --study study.toml")
    edit(old, new)
    with pytest.raises(HardaError, match=message):
        prepared(study="study.toml")


def test_files_of_one_shape_settle_what_one_of_them_leaves_open(write, wearer):
    write("anna/walk.csv", "time,z,y,x", "{at:%d/%m/%Y %T.%f},{own}")
    write("anna/sit.csv", "time,z,y,x", "{at:01/02/%Y %T.%f},{own}")
    write("anna/run.csv", "", "{s},{own}")
    dataset = prepared()
    assert dataset.windows("anna", "train")[:][:, 0].mean(axis=1) == pytest.approx(0.8, abs=0.05)
    times = dataset.times("anna", "train").groupby("recording")["seconds"].min()
    assert times[str(Path("set/anna/sit.csv"))] == pytest.approx(wearer.start - 135 * 86_400, abs=10)


def test_axes_that_name_no_sensor_must_all_hold_gravity(write):
    write("anna/walk_a.csv", "time,x,y,z")
    write("anna/walk_b.csv", "time,x,y,z", "{s},{rad}")
    with pytest.raises(HardaError, match=r"walk_b.csv names no sensor, and lacks the gravity"):
        prepared()


def test_acceleration_with_no_gravity_is_pointed_out(write):
    write("anna/walk.csv", row="{s},{linear_g}")
    write("anna/sit.csv", scale=0.01)
    write("ben/walk.csv")
    assert any("acc holds no gravity in anna, so" in note for note in prepared().info.notes)


def test_a_file_that_joins_others_is_a_question(write):
    parts = [Path(write(f"anna/{name}.csv", "ax,ay,az", "{own}")).read_text() for name in ("walk", "sit")]
    Path("set/anna/everything.csv").write_text("".join(parts))
    with pytest.raises(HardaError, match=r"everything.csv holds the samples of"):
        prepared(input_rate=50)
    edit('# skip = ["everything.csv"]', 'skip = ["everything.csv"]')
    assert classes(prepared(study="study.toml")) == {"anna": {"walk", "sit"}}


def test_a_class_that_is_too_short_for_any_window_is_a_question(write):
    for name, seconds in {"walk": 10, "sit": 10, "fall": 1.5}.items():
        write(f"anna/{name}.csv", seconds=seconds)
    with pytest.raises(HardaError, match=r"all of fall, have no stretch as long as a window.*1.5 s"):
        prepared()


def test_a_class_on_one_side_of_the_split_is_named(write):
    for name in ("bend", "fall", "jump", "kick"):
        write(f"anna/{name}.csv", seconds=3)
    dataset = prepared()
    (untrained,) = set(dataset.labels("anna", "test"))
    assert any(f"only test data of {untrained} (in anna)" in note for note in dataset.info.notes)


def test_a_class_that_ends_every_session_both_trains_and_tests(write):
    for take in range(12):
        code = np.repeat([1, 2], [350 + 50 * (take % 4), 150])
        write(f"anna/{take}.csv", f"{ACC},label", "{s},{own},{code}", seconds=len(code) / 50, code=code)
    assert (prepared().counts().loc[["1", "2"]] > 0).all(axis=None)


def test_the_summary_is_short_and_the_data_set_keeps_the_whole(write, harda):
    for number in range(36):
        write(f"p{number % 12}/{('walk', 'sit', 'run')[number // 12]}.csv", seconds=8, rate_hz=50 + number / 4)
    Path("set/p1/photo.jpg").write_bytes(b"x")
    assert len(harda("prepare recordings set").out.splitlines()) <= 24
    dataset = Dataset("data/recordings.h5")
    recordings = dataset.ledger["recordings"].values()
    counted = sum(sum(counts.values()) for each in recordings for counts in each["windows"].values())
    assert counted == dataset.counts().sum(axis=None)
    assert sorted(each["files"][0]["rows_read"] for each in recordings) == list(range(400, 472, 2))
    whole = harda("inspect data/recordings.h5 --ledger").out
    assert whole.count("rows read") == 37 and "photo.jpg" in whole


CLASSES = [("walk", "sit", "run"), ("Walking", "Jumping Jacks", "Lying"), ("flick", "swirl", "tilt_up")]
PEOPLE = [("anna", "ben"), ("s01", "s02", "s10"), ("subject_1", "subject_2"), ("AM", "XZ")]
NAMES = [
    "{person}/{label}{take}",
    "{person}/{label}/{take}",
    "{person}/{person}{mark}{label}{mark}{take}",
    "{person}/{label}{mark}{place}{mark}2024-03-0{take}T10.15.30",
    "{person}/{label}{mark}{take}/Accelerometer",
    "{label}/{person}{mark}{take}",
    "{label}/{person}/data{mark}{take}",
    "{person}{mark}{label}{mark}{take}",
    "{label}{mark}{person}{mark}{place}",
    "all/{label}{mark}{person}{mark}{take}",
]
CLOCKS = ["{s}", "{ms}", "{epoch_ms}", "{boot_ns}", "{at:%FT%T.%f}Z", "{at:%T.%f}", "{packets}", None]
UNITS = {" (g)": 1, " (m/s^2)": 9.80665, " [mg]": 1000, "": 1}


@pytest.mark.parametrize("seed", range(30))
def test_a_folder_of_any_layout_is_read_rightly_or_refused_with_its_cause(write, seed):
    rng = np.random.default_rng(seed)

    def pick(options):
        return list(options)[rng.integers(len(options))]

    labels, people, form, mark = pick(CLASSES), pick(PEOPLE), pick(NAMES), pick("_- ")
    if "flick" in labels and form.startswith("{label}/") and people[0].isalpha():
        labels = CLASSES[0]  # flick/anna is, by every sign, the person flick and the class anna
    levels, causes = {}, set()
    for person in people:
        clock, unit, sep, rate_hz = pick(CLOCKS), pick(UNITS), pick(",;\t"), pick([25, 50, 100])
        top = sep.join(["time"] * bool(clock) + [f"acc_{axis}{unit}" for axis in "xyz"])
        rows = np.arange(8 * rate_hz)
        packets = (rows // 10 + 1) * 10 / rate_hz + rng.uniform(0, 0.001, len(rows)).reshape(-1, 10).cumsum(1).ravel()
        causes |= set() if clock else {"states no rate"}
        for label in labels:
            levels[person, label] = level = 0.05 * len(levels)
            for take, place in ((1, "hand"), (2, "pocket")):
                name = form.format(person=person, label=label, take=take, place=place, mark=mark)
                row = sep.join([*filter(None, [clock]), "{own}"])
                write(f"{name}.csv", top, row, level, 8, rate_hz, UNITS[unit], sep=sep, packets=packets)
    # Only a word of known meaning, or the folders' usual order, can tell a class from a person.
    is_open = "flick" in labels and not form.startswith("{person}/")
    causes |= {"Which is the class"} if is_open else set()
    try:
        dataset = prepared()
    except HardaError as error:
        assert any(cause in str(error) for cause in causes) and Path("study.toml").exists()  # noqa: PT017
        return
    assert "states no rate" not in causes
    assert dataset.domains == (["all"] if form.startswith("all") else list(people))
    for domain in dataset.domains:
        windows, found = dataset.windows(domain, "train")[:], dataset.labels(domain, "train")
        assert set(found) == set(labels)
        assert windows[:, 2].mean(axis=1) == pytest.approx(0.8, abs=0.03)
        assert np.abs(np.fft.rfft(windows[:, 0]))[:, 1:].argmax(axis=1).tolist() == [1] * len(windows)  # 1.1 Hz
        for level, label in zip(windows[:, 1].mean(axis=1), found, strict=True):
            assert min(abs(level - levels[each, label]) for each in people if domain in (each, "all")) < 0.04


def test_labelled_clips_get_a_window_that_fits_them(write):
    for number, name in enumerate(("walk_1", "walk_2", "punch_1", "punch_2")):
        write(f"anna/{name}.csv", seconds=1.26 + number / 10)
    dataset = prepared()
    assert dataset.info.spec.shape == (3, 60) and classes(dataset) == {"anna": {"walk", "punch"}}
    assert any("A window is 1.2 s" in note for note in dataset.info.notes)
    with pytest.raises(HardaError, match="no stretch as long as a window"):
        prepared(window="2s")


@pytest.mark.parametrize(("top", "row"), [("x,y,z", "{own}"), (ACC, "{s},{own}")])
def test_so_do_takes_with_blank_lines_between_them(wearer, top, row):
    rng, times = np.random.default_rng(0), np.arange(60) / 50
    takes = ([*wearer.lines(row, times, own=rng.normal([0, 0, 1], 0.1, (60, 3))), ""] for _ in range(10))
    wearer.save("set/anna/punch.csv", top, *(line for take in takes for line in take))
    dataset = prepared(input_rate=50)
    assert dataset.info.spec.shape == (3, 55) and dataset.counts().to_numpy().sum() >= 8


def test_so_do_the_gestures_of_a_table_that_also_holds_a_long_rest(wearer):
    takes = [(name, 3 * number, 50) for number, name in enumerate(["flick", "wave"] * 10)] + [("idle", 60, 1000)]
    lines = (wearer.lines(f"{{s}},{{g}},{name}", start + np.arange(rows) / 50) for name, start, rows in takes)
    wearer.save("set/anna/all.csv", f"{ACC},label", *(line for take in lines for line in take))
    dataset = prepared()
    assert dataset.info.spec.shape == (3, 45) and classes(dataset) == {"anna": {"flick", "wave", "idle"}}


@pytest.mark.parametrize("with_gravity", [0, 2])
def test_linear_acceleration_that_holds_gravity_at_times_is_pointed_out(write, with_gravity):
    for number in range(6):
        row = "{s},{own}" if number < with_gravity else "{s},{linear_g}"
        write(f"anna/walk_{number}.csv", "time,linear_acc_x,linear_acc_y,linear_acc_z", row)
    assert any("linear_acc holds gravity" in note for note in prepared().info.notes) == bool(with_gravity)


def test_a_fast_recording_is_no_clip_though_its_top_is_short(write):
    write("anna/walk.csv", "time (s),x,y,z", seconds=3, rate_hz=4000)
    assert prepared().info.spec.shape == (3, 100)


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ("{label}/{who}.csv", {"labels": "folder"}),
        ("{label}/{who}/1.csv", {"pattern": "{label}/{domain}/*"}),
        ("{who}/{label}.csv", None),
    ],
)
def test_subfolders_that_move_as_classes_do_are_a_question(wearer, form, answer):
    times = np.arange(500) / 50
    for label, hz, size in (("flick", 5, 0.8), ("swirl", 1, 0.2)):
        for who, vigour in (("anna", 1), ("ben", 1.2)):
            own = [0, 0, 1] + size * vigour * np.sin(2 * np.pi * hz * times[:, None] + [0, 1, 2])
            wearer.write("set/" + form.format(label=label, who=who), ACC, "{s},{own}", seconds=10, own=own)
    if answer:
        with pytest.raises(HardaError, match=r"Which is the class in flick/anna.*If the subfolders are the classes"):
            prepared()
        assert set(prepared(study="study.toml").domains) == {"flick", "swirl"}
    for study in ({}, {"study": "study.toml"}) if answer else ({},):
        assert classes(prepared(**study, **answer or {})) == {"anna": {"flick", "swirl"}, "ben": {"flick", "swirl"}}


def test_so_are_subfolders_of_unlabelled_takes(wearer):
    times = np.arange(200) / 50
    for label, hz in (("o", 1), ("z", 5)):
        for take in (1, 2):
            own = [0, 0, 1] + (0.3 + take / 20) * np.sin(2 * np.pi * hz * times[:, None] + [0, 1, 2])
            wearer.write(f"set/{label}/{take}.csv", ACC, "{s},{own}", seconds=4, own=own)
    with pytest.raises(HardaError, match="If the subfolders are the classes, pass --labels folder"):
        prepared()


@pytest.mark.parametrize("noted", [range(3, 300, 50), range(300)])
def test_notes_beside_a_table_cost_no_rows(wearer, noted):
    rows = list(wearer.lines("{s},{g}", np.arange(300) / 50))
    wearer.save("walk.csv", ACC, *(row + ",,,,,,0.5,,1" * (number in noted) for number, row in enumerate(rows)))
    recording = read_recording("walk.csv")
    wearer.check(recording, acc="acc")
    assert recording.reports[0].rows_used == 300


def test_an_axis_may_come_before_its_sensor(wearer):
    wearer.check(
        read_recording(wearer.write("a.csv", "t,xa,ya,za,xg,yg,zg", "{s},{g},{rad}"), units="acc=g,gyro=rad/s"),
        acc="acc",
        gyro="gyro",
    )
