import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording
from harda.data.zones import day_around, set_to_unix, zone_name
from harda.data_prep import prepare


def unix(text):
    return pd.Timestamp(text).timestamp()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("europe/berlin", "Europe/Berlin"),
        ("America/New York", "America/New_York"),
        ("GMT +01", "+01:00"),
        ("-0330", "-03:30"),
        ("UTC+0", "UTC"),
        ("+25:00", None),
        ("../passwd", None),
    ],
)
def test_a_zone_has_one_spelling(text, name):
    assert zone_name(text) == name


@pytest.mark.parametrize("night", ["2024-03-30 22:00Z", "2024-10-26 22:00Z"])
@pytest.mark.parametrize("clock", ["phone", "logger"])
def test_local_times_run_on_evenly_through_a_change_of_the_clocks(night, clock):
    true = pd.date_range(night, periods=600, freq="min").delete(slice(400, 430))  # with a gap after the change
    shown = true.tz_convert("Europe/Berlin")
    shown = shown.tz_localize(None) if clock == "phone" else true.tz_localize(None) + shown[0].utcoffset()
    times = np.array([each.timestamp() for each in shown])
    set_to_unix("Europe/Berlin", times)
    assert times.tolist() == [each.timestamp() for each in true]


@pytest.mark.parametrize(
    ("top", "stamp", "told", "zone", "begins"),
    [
        ("", "", None, None, "08:30Z"),
        ("", "", "Europe/Berlin", "Europe/Berlin", "06:30Z"),
        ("", "+05:30", None, "+05:30", "03:00Z"),
        ("", "Z", "Europe/Berlin", "Europe/Berlin", "08:30Z"),
        ("Time Zone,GMT -04\n", "", None, "-04:00", "12:30Z"),
    ],
)
def test_the_zone_is_the_users_or_else_the_files(wearer, top, stamp, told, zone, begins):
    wearer.write("a.csv", f"{top}time,acc_x,acc_y,acc_z", "{at:%Y-%m-%d %H:%M:%S.%f}" + stamp + ",{g}")
    recording = read_recording("a.csv", zone=told)
    assert (recording.zone, recording.stretches) == (zone, {0: unix(f"2024-06-15 {begins}")})


@pytest.mark.parametrize("form", ["2024-06-15 10:30:0{}", "2024-06-15T08:30:0{}Z", "10:30:0{}", "171844020{}"])
def test_labels_fit_with_and_without_a_zone(wearer, form):
    wearer.write("a.csv", "time,acc_x,acc_y,acc_z", "{epoch},{g}")
    wearer.save("labels.csv", "start,end,label", f"{form.format(2)},{form.format(4)},walk")
    recording = read_recording("a.csv", labels="labels.csv", zone="Europe/Berlin")
    assert np.flatnonzero(recording.labels == 0).tolist() == list(range(100, 200))


def test_a_data_set_keeps_each_recordings_zone(wearer):
    for person, stamp in (("anna", "+02:00"), ("ben", "")):
        row = "{at:%Y-%m-%d %H:%M:%S.%f}" + stamp + ",{g}"
        wearer.write(f"set/{person}/walk.csv", "time,acc_x,acc_y,acc_z", row, seconds=20)
    ((name, zone),) = prepare("recordings", "set", "set.h5").zones.items()
    assert "anna" in name and zone == "+02:00"


def test_an_unknown_zone_is_refused():
    with pytest.raises(HardaError, match="such as Europe/Berlin"):
        read_recording("a.csv", zone="Berlin time")


@pytest.mark.parametrize("form", ["text", "DataFrame"])
def test_dates_that_state_their_offsets_show_the_change_of_the_clocks(wearer, form):
    times = pd.date_range("2024-10-27 00:59:57Z", periods=300, freq="20ms").tz_convert("Europe/Berlin")
    frame = pd.DataFrame(wearer.truth("acc", np.arange(300) / 50), times.rename("time"), ["acc_x", "acc_y", "acc_z"])
    frame.to_csv("a.csv")
    recording = read_recording("a.csv" if form == "text" else frame)
    assert (recording.zone, len(recording.stretches)) == ("+02:00, +01:00 from 2024-10-27T01:00:00Z", 1)
    assert day_around(recording.zone, times[0].timestamp()) == (unix("2024-10-26 22:00Z"), unix("2024-10-27 23:00Z"))


@pytest.mark.parametrize(
    ("zone", "date", "hours"),
    [
        ("Europe/Berlin", "2024-03-31", 23),
        ("America/Sao_Paulo", "2018-11-04", 23),  # which began at 01:00
        ("America/Sao_Paulo", "2018-02-17", 25),
        ("America/Havana", "2023-11-05", 25),  # which had two midnights
        ("Australia/Lord_Howe", "2024-04-07", 24.5),
    ],
)
def test_a_day_has_the_length_that_its_zone_gives_it(zone, date, hours):
    start, end = day_around(zone, pd.Timestamp(f"{date} 12:00", tz=zone).timestamp())
    assert (end - start) / 3600 == hours
    assert day_around(zone, start) == day_around(zone, end - 1) == (start, end)
