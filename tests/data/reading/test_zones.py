import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording
from harda.data.zones import set_to_unix, zone_name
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
