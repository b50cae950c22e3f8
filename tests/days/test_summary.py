import signal
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import HardaError, HardaWarning, load, summarise
from harda.days import summary as days

NOON = "2024-06-15 12:00Z"
SHORT = (("sit", 3), ("walk", 2))
# From Thursday 09:00, with a long and a short stillness, gaps, and bouts and non-wear that last over midnight.
WEEK = [
    *[("sit", 300), ("walk", 45), ("gap", 12.5), ("sit", 482.5), ("off", 200), ("sit", 700), ("walk", 90)],
    *[("off", 95), ("sit", 400), ("walk", 60), ("gap", 1700), ("sit", 1000), ("walk", 31), ("off", 480)],
    *[("walk", 7), ("sit", 1500), ("gap", 1), ("walk", 120), ("sit", 1800), ("off", 700), ("sit", 356)],
]


def true_minutes(start, bouts, zone):
    """By local date and state, counted in half minutes with pandas' own zones."""
    states = np.repeat([name for name, _ in bouts], [round(2 * minutes) for _, minutes in bouts])
    times = pd.date_range(pd.Timestamp(start).tz_convert("UTC"), periods=len(states), freq="30s").tz_convert(zone)
    return pd.crosstab(times.strftime("%Y-%m-%d"), states) / 2


def write_gt3x(path, table, hours):
    """Of a device whose clock was set to so many hours ahead of UTC."""
    counts = np.rint(256 * table.iloc[:, 1:].to_numpy()).astype("<i2").reshape(-1, 12)
    records = np.zeros((len(counts), 33), np.uint8)
    records[:, :8] = np.frombuffer(struct.pack("<BBIH", 0x1E, 26, 0, 24), np.uint8)
    records[:, 2:6] = (table["time"].to_numpy()[::4, None] + 3600 * hours).astype("<u4").view(np.uint8)
    records[:, 8:32] = counts.view(np.uint8)
    records[:, 32] = ~np.bitwise_xor.reduce(records, axis=1)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("info.txt", f"Sample Rate: 4\nTimeZone: {hours:02}:00:00\nAcceleration Scale: 256\n")
        archive.writestr("log.bin", records.tobytes())


@pytest.mark.parametrize(
    ("start", "file", "odd_day"),
    [("2024-03-28 09:00+01:00", "a.gt3x", 23 * 60), ("2024-10-24 09:00+02:00", "a.parquet", 25 * 60)],
)
def test_a_weeks_minutes_are_right_and_add_up_to_each_days_length(run, simulate, start, file, odd_day):
    """The wearable's file is read a day at a time, and the other whole, with the zone from its own dates."""
    table, zone = simulate(start, *WEEK), None
    if file == "a.gt3x":
        write_gt3x(file, table, 1)
        zone = "Europe/Berlin"
    else:
        pytest.importorskip("pyarrow")
        table.assign(time=pd.to_datetime(table["time"], unit="s", utc=True).dt.tz_convert("Europe/Berlin")).to_parquet(
            file
        )
    summary = summarise(run, file, "out", zone=zone)
    found, truth = pd.read_csv("out/days.csv").set_index("date"), true_minutes(start, WEEK, "Europe/Berlin")
    assert found.index.tolist() == truth.index.tolist()
    assert found["day_minutes"].tolist() == [1440] * 3 + [odd_day] + [1440] * 4
    for column, state in (("minutes_sit", "sit"), ("minutes_walk", "walk"), ("not_worn_minutes", "off")):
        np.testing.assert_allclose(found[column], truth[state], atol=1)
    parts = found.filter(regex="^minutes_|^not_worn|^no_data")
    np.testing.assert_allclose(parts.sum(axis=1), found["day_minutes"], atol=0.03)
    assert found["valid"].tolist() == (truth["sit"] + truth["walk"] >= 16 * 60).tolist()
    assert found["bouts_walk"].iloc[:3].tolist() == [1, 2, 1]

    minutes = summary.minutes
    assert (pd.to_datetime(minutes["time"], utc=True).diff().dropna() == pd.Timedelta(minutes=1)).all()
    np.testing.assert_allclose(minutes.groupby("date")["seconds_walk"].sum() / 60, found["minutes_walk"], atol=0.01)
    first_day = minutes.set_index(minutes["time"].str[11:16])[:1440]["label"]
    assert first_day[["08:59", "09:00", "14:10", "14:50", "23:30"]].tolist() == [
        "no data",
        "sit",
        "walk",
        "no data",
        "not worn",
    ]


def test_only_a_long_stillness_is_non_wear(run, write):
    write("a.csv", NOON, ("sit", 2), ("off", 9), ("walk", 2), ("off", 6), ("gap", 2), ("off", 3), ("sit", 2))
    day = summarise(run, "a.csv", "out", still_minutes=10).days.iloc[0]
    assert (day["not_worn_minutes"], day["wear_minutes"]) == pytest.approx((9, 15), abs=0.2)


def test_each_subfolder_and_loose_file_is_a_person_and_a_bad_file_costs_only_itself(run, write, harda):
    write("cohort/anna/morning.csv", NOON, *SHORT)
    write("cohort/anna/copy.csv", NOON, *SHORT)
    write("cohort/anna/a year later.csv", "2025-06-15 12:00Z", *SHORT)
    write("cohort/=ben <b>.csv", NOON, *SHORT)
    Path("cohort/anna/broken.cwa").write_bytes(bytes(5000))
    Path("cohort/anna/gyro.csv").write_text(
        "time,gyro_x,gyro_y,gyro_z\n" + "".join(f"{n / 4},0,1,{n}\n" for n in range(99))
    )
    said = harda(f"summarise {run} cohort --out cohort/out --zone +02:00").err
    table = pd.read_csv("cohort/out/days.csv")
    assert table[["person", "date"]].to_numpy().tolist() == [
        ["'=ben <b>", "2024-06-15"],
        ["anna", "2024-06-15"],
        ["anna", "2025-06-15"],
    ]
    np.testing.assert_allclose(table["wear_minutes"], 5, atol=0.1)
    page = Path("cohort/out/report.html").read_text()
    for text in (said, page):
        assert "cohort/anna/broken.cwa" in text and "cohort/anna/gyro.csv" in text and "overlap by 5 minutes" in text
    assert "=ben &lt;b&gt;" in page and str(Path.cwd()) not in page
    with pytest.warns(HardaWarning, match="Not counted"):
        assert summarise(run, "cohort", "cohort/out", zone="+02:00").skipped == []  # its own output is no input


def test_it_goes_on_after_an_interruption_and_notices_a_changed_file(run, write, monkeypatch):
    for name in "abc":
        write(f"cohort/{name}.csv", NOON, *SHORT)
    usual, labelled = days.label_recording, []

    def noted(job):
        labelled.append(job.source.person)
        if labelled == ["a", "b"]:
            raise KeyboardInterrupt
        return usual(job)

    monkeypatch.setattr(days, "label_recording", noted)
    with pytest.raises(KeyboardInterrupt):
        summarise(run, "cohort", "out")
    assert not Path("out/days.csv").exists()
    summarise(run, "cohort", "out")
    write("cohort/a.csv", NOON, ("walk", 7))
    assert summarise(run, "cohort", "out").days["minutes_walk"].round().tolist() == [7, 2, 2]
    assert labelled == ["a", "b", "b", "c", "a"]


def test_ctrl_c_that_a_library_turns_into_its_own_error_is_no_bad_file(run, write, monkeypatch):
    for name in "ab":
        write(f"cohort/{name}.csv", NOON, *SHORT)
    usual = days.label_recording

    def converting(job):
        if job.source.person == "b":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ValueError from None
        return usual(job)

    monkeypatch.setattr(days, "label_recording", converting)
    with pytest.raises(KeyboardInterrupt):
        summarise(run, "cohort", "out")
    assert not Path("out/days.csv").exists()


def test_a_cluster_gives_the_same_days(run, write):
    distributed = pytest.importorskip("distributed")
    for name in "ab":
        write(f"cohort/{name}.csv", NOON, *SHORT)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = summarise(run, "cohort", "there", scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(there.days, summarise(run, "cohort", "here").days)


def test_recordings_with_no_dates_are_not_laid_over_each_other(run, write):
    write("anna/first.csv", "1970-01-01 00:10Z", *SHORT)
    write("anna/second.csv", "1970-01-01 00:10Z", ("walk", 4))
    table = summarise(run, "anna", "out", person="Anna").days
    assert (table["person"].tolist(), set(table["date"])) == (["first.csv", "second.csv"], {"day 1"})
    assert table["minutes_walk"].round().tolist() == [2, 4]


def test_files_before_and_after_a_change_of_the_clocks_share_their_day(run, simulate):
    Path("anna").mkdir()
    write_gt3x("anna/1.gt3x", simulate("2024-03-31 00:30+01:00", *SHORT), 1)
    write_gt3x("anna/2.gt3x", simulate("2024-03-31 23:30+02:00", *SHORT), 2)
    (day,) = summarise(run, "anna", "out", person="Anna").days.to_dict("records")
    assert (day["date"], day["day_minutes"], round(day["wear_minutes"])) == ("2024-03-31", 23 * 60, 10)


def test_it_replaces_no_file_of_the_users_and_no_other_summary_unasked(run, write):
    for name in "ab":
        write(f"{name}.csv", NOON, *SHORT)
    with pytest.raises(HardaError, match=r"report\.html is not part of a summary"):
        summarise(run, "a.csv", run, force=True)
    summarise(run, "a.csv", "out")
    with pytest.raises(HardaError, match="--force"):
        summarise(run, "b.csv", "out")
    assert summarise(run, "b.csv", "out", force=True).days["person"].tolist() == ["b"]


def test_the_events_are_the_models_own_and_one_over_midnight_is_one(run, write):
    write("a.csv", "2024-06-15 23:50+02:00", ("sit", 2), ("fall", 0.5), ("sit", 5), ("fall", 5), ("walk", 3))
    summary, own = summarise(run, "a.csv", "out", zone="+02:00"), load(run).events("a.csv")
    events = summary.events
    assert events["start"].str[11:16].tolist() in (["23:52", "23:57"], ["23:51", "23:57"])
    for edge in ("start", "end"):
        np.testing.assert_allclose([pd.Timestamp(each).timestamp() for each in events[edge]], own[edge], rtol=0, atol=4)
    assert summary.days["events_fall"].tolist() == [2, 0]
