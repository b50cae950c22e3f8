import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from harda import HardaError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SI = np.array([9.80665] * 3 + [180 / np.pi] * 3)


def probabilities(predictions):
    return np.array([each.probabilities for each in predictions])


def in_chunks(stream, samples, times=None, size=37):
    rows = [slice(first, first + size) for first in range(0, len(samples), size)]
    pushed = [each for own in rows for each in stream.push(samples[own], None if times is None else times[own])]
    return pushed + stream.flush()


@pytest.fixture
def samples(day):
    return day().to_numpy(copy=True)[:, :6]


@pytest.fixture
def expected(worn, samples):
    return probabilities(worn.stream().push(samples))


@pytest.mark.parametrize("size", [7, 511, 3000])
@pytest.mark.parametrize("error", [50, -50, 1e9])
def test_one_wrong_stamp_costs_one_sample(worn, samples, size, error):
    times = np.arange(3000) / 50
    times[510] += error
    got = in_chunks(worn.stream(max_gap=60), samples, times, size)
    samples[510] = np.nan
    np.testing.assert_allclose(probabilities(got), probabilities(worn.stream().push(samples)), atol=1e-5)


def test_the_stream_goes_on_after_several_stamps_from_the_future(worn, samples):
    times = np.arange(3000) / 50
    times[510:515] += 50
    with pytest.warns(UserWarning, match="far from|Axes|Gravity"):  # of the bridge to the wrong stamps
        starts = [each.start for each in in_chunks(worn.stream(max_gap=60), samples, times)]
    assert starts[-48:] == pytest.approx(10.3 + np.arange(48))


def test_an_absurd_value_is_a_lost_sample(worn, samples):
    samples[510, 0] = 1e30
    with pytest.warns(UserWarning, match="count as lost"):
        got = probabilities(in_chunks(worn.stream(smooth=True), samples))
    samples[510, 0] = np.nan
    np.testing.assert_allclose(got, probabilities(worn.stream(smooth=True).push(samples)), atol=1e-5, equal_nan=False)


def test_a_table_is_read_by_its_names_units_and_clock(worn, samples, expected):
    names = [f"Accelerometer {axis} (m/s²)" for axis in "XYZ"] + [f"gyro{axis} [deg/s]" for axis in "XYZ"]
    table = pd.DataFrame(samples * SI, columns=names).iloc[:, ::-1]
    table = table.assign(pulse=60, Time=pd.Timestamp("1970-01-02") + pd.to_timedelta(20 * np.arange(3000), "ms"))
    got = in_chunks(worn.stream(), table, size=500)
    np.testing.assert_allclose(probabilities(got), expected, atol=1e-4)
    assert got[1].start == 86_401
    with pytest.raises(HardaError, match="one column for each of gyro_z"):
        worn.stream().push(table.iloc[:, 1:])


def test_stated_units_are_converted_and_gravity_shows_an_unstated_one(worn, samples, expected):
    stream = worn.stream(units={"acc": "m/s²", "gyro": "deg/s"})
    np.testing.assert_allclose(probabilities(stream.push(samples * SI)), expected, atol=1e-4)
    with pytest.warns(UserWarning, match="looks like m/s2, and is converted to the model's g"):
        got = in_chunks(worn.stream(), samples * np.r_[SI[:3], 1, 1, 1])
    np.testing.assert_allclose(probabilities(got), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("factors", "message"),
    [([1, 1, 1, 0, 1, 1], "Dead channel: gyro_x"), ([1, -1, 1, 1, 1, 1], "Axes"), ([1, 1, 1, 57, 57, 57], "far from")],
)
def test_the_stream_makes_the_checks_of_predict(worn, samples, factors, message):
    stream = worn.stream()
    with pytest.warns(UserWarning, match="the stream") as caught:
        in_chunks(stream, samples * factors)
    assert message in stream.warnings[0]
    assert [str(each.message) for each in caught] == stream.warnings


@pytest.mark.parametrize(("rate_hz", "size"), [(50, 7), (32, 100), (200, 61)])
def test_uneven_stamps_at_any_rate_give_what_predict_gives(worn, day, rate_hz, size):
    table = day(rate_hz=rate_hz)[25 * rate_hz : 35 * rate_hz]
    table = table.assign(time=table["time"] + np.random.default_rng(0).uniform(-0.2, 0.2, len(table)) / rate_hz)
    wanted = worn.timeline(table).windows
    got = in_chunks(worn.stream(input_rate=rate_hz), table, size=size)
    assert [each.start for each in got] == pytest.approx(wanted["start"].tolist())
    assert [each.confidence for each in got] == pytest.approx(wanted["confidence"].tolist(), abs=1e-5)


def test_a_refused_push_leaves_nothing_behind(worn, samples, expected):
    stream = worn.stream()
    with pytest.raises(HardaError, match="in seconds"):
        stream.push(samples, 20 * np.arange(3000))
    with pytest.raises(HardaError, match="real numbers"):
        stream.push([["a"] * 6])
    np.testing.assert_allclose(probabilities(stream.push(samples)), expected)


def test_smoothing_forgets_by_time_and_not_by_windows(worn, samples):
    def last(first, stride):
        signal = np.vstack([first, np.tile(samples[1450:1550], (stride // 100, 1))])
        return worn.stream(smooth=True, stride=stride).push(signal)[-1].probabilities

    walk, sit = samples[:100], samples[-100:]
    assert np.abs(last(walk, 100) - last(sit, 100)).max() > 0.05
    np.testing.assert_allclose(last(walk, 30_000), last(sit, 30_000), atol=1e-4)


def test_a_max_gap_of_0_bridges_no_loss(worn, day):
    ends = [
        [each.start < 10.3 < each.end for each in worn.stream(max_gap=gap).push(day().drop(range(510, 520)))]
        for gap in (0, None)
    ]
    assert ends[0] and not any(ends[0]) and any(ends[1])


def test_a_pickled_stream_goes_on_where_it_was(worn, samples):
    stream = worn.stream(smooth=True)
    got = stream.push(samples[:1234]) + pickle.loads(pickle.dumps(stream)).push(samples[1234:])
    np.testing.assert_allclose(probabilities(got), probabilities(worn.stream(smooth=True).push(samples)), atol=1e-5)


@pytest.mark.parametrize("first_step", [0.2, 0.002])
def test_a_stated_rate_bears_a_link_that_stalls_or_catches_up_as_it_starts(worn, samples, first_step):
    times = np.cumsum(np.where(np.arange(600) < 100, first_step, 0.02))
    with pytest.raises(HardaError, match="another rate"):
        worn.stream().push(samples[:600], times)
    with warnings.catch_warnings(action="ignore"):
        assert in_chunks(worn.stream(input_rate=50), samples[:600], times)[-1].end > times[-1] - 1


@pytest.mark.parametrize(("step", "count"), [(20, 64), (0.005, 1024)])
def test_stamps_that_never_show_the_stated_rate_are_refused(worn, samples, step, count):
    with pytest.raises(HardaError, match="The times advance by"):
        worn.stream(input_rate=50).push(samples[:count], step * np.arange(count))
