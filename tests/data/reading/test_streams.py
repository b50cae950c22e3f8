"""Tables that hold more than one signal, breaks that no clock shows, and units that physics contradicts."""

import numpy as np
import pytest

from harda import HardaError, read_recording

TIMES = np.arange(300) / 50
ACC = "x (g),y (g),z (g)"


def in_turns(*tables):
    return [line for lines in zip(*tables, strict=True) for line in lines]


@pytest.mark.parametrize(
    ("header", "acc", "gyro"),
    [
        ("time,sensor,x,y,z", "accelerometer", "gyroscope"),
        ("time,type,v1,v2,v3", "ACC", "GYR"),
        ("", "TYPE_ACCELEROMETER", "TYPE_GYROSCOPE"),
        ("", "1", "4"),
    ],
)
@pytest.mark.parametrize("arranged", [in_turns, lambda *tables: [line for lines in tables for line in lines]])
def test_rows_that_name_their_sensor_are_kept_apart(wearer, header, acc, gyro, arranged):
    rows = arranged(wearer.lines(f"{{s}},{acc},{{ms2}}", TIMES), wearer.lines(f"{{s}},{gyro},{{rad}}", TIMES))
    wearer.save("a.csv", header, *rows)
    if acc == "1" and arranged is not in_turns:  # the numbers could as well be those of two takes
        assert len(read_recording("a.csv").stretches) == 2
    else:
        wearer.check(read_recording("a.csv", units={"acc": "m/s2", "gyro": "rad/s"}), acc="acc", gyro="gyro")


def test_rows_of_other_sensors_are_counted_and_left_out(wearer):
    others = wearer.lines("{s},TYPE_WIFI,home,ab:cd,-60,2412,1", TIMES[::10])
    rows = [*wearer.lines("{s},TYPE_ACCELEROMETER,{ms2}", TIMES), *wearer.lines("{s},TYPE_LIGHT,3,0,0", TIMES), *others]
    recording = read_recording(wearer.save("a.txt", *sorted(rows, key=lambda row: float(row.split(",")[0]))))
    wearer.check(recording, acc=("acc", 9.80665))
    assert (recording.reports[0].rows_read, recording.reports[0].rows_used) == (630, 300)


@pytest.mark.parametrize(
    ("column", "first", "second"), [("device", "wrist", "hip"), ("id", "1", "2"), ("where", "a1", "b1")]
)
def test_two_devices_get_channels_of_their_own(wearer, column, first, second):
    rows = in_turns(wearer.lines(f"{{s}},{first},{{g}}", TIMES), wearer.lines(f"{{s}},{second},{{upside_down}}", TIMES))
    recording = read_recording(wearer.save("a.csv", f"time,{column},{ACC}", *rows))
    one, other = (f"device{name}_acc" if name.isdigit() else f"{name}_acc" for name in (first, second))
    wearer.check(recording, **{one: "acc"})
    assert recording.signal[:, recording.channels.index(f"{other}_z")].mean() == pytest.approx(-0.8, abs=0.02)


@pytest.mark.parametrize("delay", [0, 0.008])
def test_two_devices_with_nothing_to_tell_them_apart_are_refused(wearer, delay):
    rows = in_turns(wearer.lines("{s},{g}", TIMES), wearer.lines("{s},{upside_down}", TIMES + delay))
    with pytest.raises(HardaError, match="its own file"):
        read_recording(wearer.save("a.csv", f"time,{ACC}", *rows))


def test_several_people_are_several_recordings(wearer):
    rows = in_turns(wearer.lines("{s},Ann,{upside_down}", TIMES), wearer.lines("{s},Ben,{g}", TIMES))
    wearer.save("a.csv", f"time,subject,{ACC}", *rows)
    with pytest.raises(HardaError, match=r"'subject' tells apart Ann, Ben.*--where 'subject=Ann'"):
        read_recording("a.csv")
    wearer.check(read_recording("a.csv", where={"subject": "ben"}), acc="acc")
    with pytest.raises(HardaError, match="no row with 'Cy' in 'subject'"):
        read_recording("a.csv", where={"subject": "Cy"})


def test_sensors_that_fill_different_rows_are_merged_by_time(wearer):
    rows = in_turns(wearer.lines("{s},{g},,,", TIMES), wearer.lines("{s},,,,{dps}", TIMES + 0.01))
    recording = read_recording(wearer.save("a.csv", "time,ax_g,ay_g,az_g,gx_dps,gy_dps,gz_dps", *rows))
    np.testing.assert_allclose(recording.signal[:, :3], wearer.truth("acc", TIMES[:-1] + 0.01), atol=0.01)
    np.testing.assert_allclose(recording.signal[:, 3:], wearer.truth("gyro", TIMES[:-1] + 0.01), atol=0.01)


@pytest.mark.parametrize("header", ["time,x,y,z,act", "time,x,y,z,k", "time,x,y,z,label_id", ""])
def test_class_numbers_are_never_a_channel(wearer, header):
    recording = read_recording(wearer.write("a.csv", header, "{s},{g},{k}", k=np.repeat([3, 1, 2], 100)))
    assert recording.channels == ("acc_x", "acc_y", "acc_z")
    assert recording.classes == ("3", "1", "2") or "--label-column" in " ".join(recording.reports[0].notes)
    assert read_recording("a.csv", label_column="5").classes == ("3", "1", "2")


def test_a_left_out_column_can_be_asked_for_by_its_own_name(wearer):
    wearer.write("a.csv", "time,AsX (°/s),y2,z2,pulse", "{s},{dps},{pulse}", pulse=np.repeat([70, 71], 150))
    assert read_recording("a.csv").channels == ("gyro_x", "y2", "z2")
    recording = read_recording("a.csv", channels="pulse,as_x")
    assert recording.signal[[0, -1], 0].tolist() == [70, 71]
    assert recording.units == ("", "deg/s")


def test_a_classs_number_and_name_are_one_label(wearer):
    rows = [*wearer.lines("{s},{g},1,walk", TIMES[:150]), *wearer.lines("{s},{g},2,sit", TIMES[150:])]
    assert read_recording(wearer.save("a.csv", f"time,{ACC},activity_id,activity", *rows)).classes == ("walk", "sit")


@pytest.mark.parametrize(("first", "period"), [(0, 2**16), (65_400, 2**16), (200, 256)])
def test_a_counter_shows_lost_rows(wearer, first, period):
    kept = np.r_[0:100, 150:300]
    rows = wearer.lines("{count},{g}", kept / 50, count=(first + kept) % period)
    recording = read_recording(wearer.save("a.csv", f"packet,{ACC}", *rows), input_rate=50)
    assert recording.stretches == {0: 0, 100: 3}
    wearer.check(recording, seconds=5, acc="acc")


def test_packet_numbers_that_other_messages_share_show_only_long_losses(wearer):
    kept = np.r_[0:100, 150:300]
    rows = wearer.lines("{count},{g}", kept / 50, count=kept * 3 // 2)
    recording = read_recording(wearer.save("a.csv", f"packet,{ACC}", *rows), input_rate=50)
    assert recording.stretches == pytest.approx({0: 0, 100: 3}, abs=0.03)


@pytest.mark.parametrize("between", [[""], [ACC], ["", ""]])
def test_takes_with_no_clock_are_not_joined(wearer, between):
    take = [*wearer.lines("{g}", TIMES[:60]), *between]
    assert list(read_recording(wearer.save("a.csv", ACC, *take * 3), input_rate=50).stretches) == [0, 60, 120]


def test_a_blank_line_after_every_row_is_no_break(wearer):
    recording = read_recording(wearer.write("a.csv", ACC, "{g}\n"), input_rate=50)
    wearer.check(recording, acc="acc")
    assert len(recording.stretches) == 1


def test_takes_whose_clock_starts_again_are_laid_end_to_end(wearer):
    rows = [*wearer.lines("{s},{g},walk", TIMES), *wearer.lines("{s},{upside_down},sit", TIMES)]
    recording = read_recording(wearer.save("a.csv", f"time,{ACC},label", *rows))
    assert list(recording.stretches) == [0, 300]
    np.testing.assert_allclose(recording.signal[300:], -wearer.truth("acc", TIMES), atol=1e-4)
    assert recording.labels.tolist() == [0] * 300 + [1] * 300


def test_packets_that_come_twice_are_no_new_take(wearer):
    rows = list(wearer.lines("{s},{g}", TIMES))
    recording = read_recording(wearer.save("a.csv", f"time,{ACC}", *rows[:200], *rows[100:]))
    wearer.check(recording, acc="acc")
    assert recording.reports[0].dropped == {"repeated time": 100}


def test_the_sensors_clock_is_set_to_the_loggers(wearer):
    logged = wearer.start + np.where((TIMES > 2) & (TIMES < 4), 3.95 + (TIMES - 2) / 50, TIMES)
    recording = read_recording(wearer.write("a.csv", f"time,ticks,{ACC}", "{logged},{us},{g}", logged=logged))
    wearer.check(recording, acc="acc")
    assert recording.stretches == pytest.approx({0: wearer.start}, abs=1e-3)


@pytest.mark.parametrize("step", [1, 0.1])
def test_rows_that_share_a_stamp_are_spread_out(wearer, step):
    stamps = np.floor(TIMES / step + 1e-9) * step
    wearer.check(read_recording(wearer.write("a.csv", f"time (s),{ACC}", "{stamp},{g}", stamp=stamps)), acc="acc")


@pytest.mark.parametrize(
    ("unit", "values", "message", "kind", "truly"),
    [
        ("g", "{ms2}", "says g for acc, but gravity reads 9.*--units acc=m/s2", "acc", "m/s2"),
        ("m/s^2", "{g}", "says m/s2 for acc, but gravity reads 1.*--units acc=g", "acc", "g"),
        ("g", "{mg}", "--units acc=mg", "acc", "mg"),
        ("rad/s", "{dps}", "faster than a body turns.*--units gyro=deg/s", "gyro", "deg/s"),
    ],
)
def test_a_unit_that_physics_contradicts_is_a_question(wearer, unit, values, message, kind, truly):
    wearer.write("a.csv", f"time,x ({unit}),y ({unit}),z ({unit})", "{s}," + values)
    with pytest.raises(HardaError, match=message):
        read_recording("a.csv")
    wearer.check(read_recording("a.csv", units={kind: truly}), **{kind: kind})


def test_a_header_that_physics_allows_wins_over_units(wearer):
    wearer.check(read_recording(wearer.write("a.csv", f"time,{ACC}", "{s},{g}"), units={"acc": "m/s2"}), acc="acc")


@pytest.mark.parametrize(("header", "values"), [("mx (mT),my (mT),mz (mT)", "{ut}"), ("X (G),Y (G),Z (G)", "{gauss}")])
def test_the_earths_field_settles_a_magnetometers_unit(wearer, header, values):
    wearer.check(read_recording(wearer.write("a.csv", f"time,{header}", "{s}," + values)), mag="mag")


def test_sensors_with_unknown_numbers_are_not_taken_for_accelerometers(wearer):
    rows = in_turns(wearer.lines("{s},3,{ms2}", TIMES), wearer.lines("{s},5,{rad}", TIMES))
    with pytest.raises(HardaError, match=r"column 2 seems to tell sensors apart.*--where 2=3"):
        read_recording(wearer.save("a.csv", *rows))
    wearer.check(read_recording("a.csv", where={"2": "3"}), acc=("acc", 9.80665))


def test_a_table_of_time_name_and_value_gives_a_channel_a_name(wearer):
    axes = zip("xyz", wearer.truth("acc", TIMES).T, strict=True)
    rows = in_turns(*(wearer.lines(f"{{s}},acc_{axis},{{value}}", TIMES, value=values) for axis, values in axes))
    wearer.check(read_recording(wearer.save("a.csv", "time,channel,value", *rows)), acc=("acc", 1))


def test_row_numbers_with_gaps_are_no_clock(wearer):
    with pytest.raises(HardaError, match="--input-rate"):
        read_recording(wearer.write("a.csv", f",{ACC}", "{ms},{g}"))


@pytest.mark.parametrize("jitter", [0.002, 0.004])
def test_stamps_of_packets_are_fitted_against_the_row_number(wearer, jitter):
    rows, rng = np.arange(1600), np.random.default_rng(0)
    arrived = 0.64 * (rows // 32 + 1) + rng.uniform(0, jitter, (50, 32)).cumsum(axis=1).ravel()
    recording = read_recording(wearer.write("a.csv", f"time,{ACC}", "{came},{g}", seconds=32, came=arrived))
    assert len(recording.stretches) == 1
    wearer.check(recording, seconds=32, tolerance=0.05, acc="acc")


def test_stamps_on_a_radios_beat_keep_the_sensors_rate(wearer):
    beat = 0.03 * np.ceil(np.arange(500) / 25 / 0.03 - 1e-6)
    recording = read_recording(wearer.write("a.csv", f"time,{ACC}", "{beat},{g}", 25, 20, beat=beat))
    wearer.check(recording, 25, 20, acc="acc")


def test_lost_samples_and_pauses_between_takes_are_not_fitted_away(wearer):
    times = np.arange(3000) / 50
    lossy = times[np.r_[True, np.random.default_rng(0).random(2998) > 0.25, True]]
    wearer.check(
        read_recording(wearer.save("a.csv", f"t,{ACC}", *wearer.lines("{s},{g}", lossy))), 50, 60, 0.1, acc="acc"
    )
    takes = read_recording(wearer.save("b.csv", f"t,{ACC}", *wearer.lines("{s},{g}", times[times % 3 < 0.99])))
    assert len(takes.stretches) == 20
    wearer.check(takes, seconds=20, acc="acc")


def test_rows_of_zeros_are_a_gap_that_labels_still_count(wearer):
    lines = list(wearer.lines("{g}", TIMES))
    wearer.save("a.csv", ACC, *["0,0,0"] * 50, *lines[:100], *["0,0,0"] * 100, *lines[100:])
    for text in ("start_sample,end_sample,label\n250,300,sit", "start,end,label\n5,6,sit"):
        recording = read_recording("a.csv", wearer.save("labels.csv", text), input_rate=50)
        assert recording.stretches == {0: 1, 100: 5}
        assert np.flatnonzero(recording.labels == 0).tolist() == list(range(100, 150))


def test_raw_counts_take_a_stated_scale_and_give_way_to_a_column_with_a_unit(wearer):
    counts = 2048 * wearer.truth("acc", TIMES)
    wearer.write("a.csv", ";Range, 16, counts per g, 2048\ntime,Ax,Ay,Az", "{s},{counts}", counts=counts)
    wearer.check(read_recording("a.csv"), acc="acc")
    header = ",".join(f"A_{axis} [{unit}]" for unit in ("LSB", "mg") for axis in "XYZ")
    wearer.check(read_recording(wearer.write("b.csv", f"time,{header}", "{s},{counts},{mg}", counts=counts)), acc="acc")
