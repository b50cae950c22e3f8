"""A known signal, written in a layout that is drawn at random, comes back or is refused with a remedy."""

from pathlib import Path

import numpy as np
import pytest

from harda import HardaError, read_recording

NAMES = ["{sensor}_{axis}", "{Sensor} {AXIS}", "{sensor}{AXIS}", "{AXIS}-{Sensor}", "{SENSOR}.{AXIS}"]
SENSORS = {
    "acc": (["acc", "accelerometer", "acceleration"], {"g": 1, "m/s^2": 9.80665, "m/s²": 9.80665, "mg": 1000}),
    "gyro": (["gyro", "gyr", "gyroscope"], {"rad/s": 1, "deg/s": 180 / np.pi, "°/s": 180 / np.pi, "dps": 180 / np.pi}),
    "mag": (["mag", "magnetometer"], {"uT": 1, "µT": 1, "G": 0.01, "nT": 1000}),
}
CLOCKS = [
    *(("time", each) for each in ("{s}", "{ms}", "{us}", "{boot_ns}", "{epoch}", "{epoch_ms}", "{epoch_ns}")),
    ("Time (s)", "{s}"),
    ("millis", "{ms}"),
    ("timestamp", "{at:%FT%T.%f}Z"),
    ("Date", "{at:%F %T.%f}"),
    ("Date", "{at:%d/%m/%Y %T.%f}"),
    ("time", "{at:%T.%f}"),
    ("packet", None),
]
SEEDS = range(80)


def write_at_random(wearer, rng):
    """Gives the times that it wrote, the sensors, and the options that the file needs."""

    def pick(options):
        return list(options)[rng.integers(len(options))]

    rate_hz = pick([20, 25, 50, 100, 128, 200])
    rows = np.arange(5 * rate_hz)
    kept = rng.random(len(rows)) > pick([0, 0.03])
    if rng.random() < 0.3:
        kept[2 * rate_hz : 3 * rate_hz] = False
    kept[[0, -1]] = True
    rows, (heading, clock) = rows[kept], pick(CLOCKS)
    times = rows / rate_hz
    columns = {heading: list(wearer.lines(clock, times)) if clock else list(map(str, (rows + 65_500) % 2**16))}

    kinds, form, units_row = list(SENSORS)[: rng.integers(1, 4)], pick(NAMES), rng.random() < 0.2
    units = {heading: "-"}
    for kind in kinds:
        sensor, unit = pick(SENSORS[kind][0]), pick(SENSORS[kind][1])
        for axis, values in zip("xyz", SENSORS[kind][1][unit] * wearer.truth(kind, times).T, strict=True):
            name = form.format(
                sensor=sensor, Sensor=sensor.title(), SENSOR=sensor.upper(), axis=axis, AXIS=axis.upper()
            )
            name += "" if units_row else pick([" ({})", " [{}]"]).format(unit)
            columns[name], units[name] = [f"{value:.5f}" for value in values], unit
    extras = {
        "label": np.where(times < 2.5, "walk", "sit down"),
        "battery": 99 - rows // 70,
        "user": ["p7"] * len(rows),
    }
    for name in (name for name in extras if rng.random() < 0.4):
        columns[name], units[name] = list(map(str, extras[name])), "-"

    order = rng.permutation(list(columns))
    table = [
        order,
        *([[units[name] for name in order]] if units_row else []),
        *zip(*map(columns.get, order), strict=True),
    ]
    delimiter, quote = pick([",", ", ", ";", "\t", "|"]), pick(["", "", '"'])
    lines = [delimiter.join(f"{quote}{cell}{quote}" for cell in row) for row in table]
    if delimiter in ";\t" and rng.random() < 0.5:
        lines[1:] = [line.replace(".", ",") for line in lines[1:]]
    if clock and rng.random() < 0.3:
        lines.insert(rng.integers(3, len(lines)), "")
    top = pick([[], [], ["Morning walk"], ["Exported, 2024-06-15", "Firmware 1.2, build 7", ""]])
    newline, encoding = pick(["\n", "\r\n"]), pick(["utf-8", "utf-8-sig", "cp1252", "utf-16"])
    Path("a.csv").write_text("\n".join([*top, *lines, ""]), encoding, newline=newline)
    return times, rate_hz, kinds, "label" in columns, {} if clock else {"input_rate": rate_hz}


def test_a_signal_comes_back_from_any_layout(wearer):
    refusals = {}
    for seed in SEEDS:
        times, rate_hz, kinds, has_labels, options = write_at_random(wearer, np.random.default_rng(seed))
        try:
            recording = read_recording("a.csv", **options)
        except HardaError as error:
            refusals[seed] = str(error)
            continue
        assert recording.channels == tuple(f"{kind}_{axis}" for kind in kinds for axis in "xyz"), seed
        has_gap = np.diff(times).max() > 0.5
        assert len(recording.stretches) == 1 + has_gap, seed
        wearer.check(recording, rate_hz, 5 - has_gap, tolerance=0.08, **{kind: kind for kind in kinds})
        assert recording.classes == (("walk", "sit down") if has_labels else ()), seed
    assert all("--" in message for message in refusals.values()), refusals
    assert len(refusals) <= 0.05 * len(SEEDS), refusals


@pytest.mark.parametrize("seed", range(3))
def test_a_mangled_file_is_read_or_refused_in_words(wearer, seed):
    rng = np.random.default_rng(seed)
    for _ in range(15):
        *_, options = write_at_random(wearer, rng)
        content = bytearray(Path("a.csv").read_bytes()[: rng.integers(1, 4000)])
        for place in rng.integers(len(content), size=rng.integers(20)):
            content[place] = rng.choice(list(b',;"\n\t\0.-:e9x '))
        Path("a.csv").write_bytes(content)
        try:
            assert np.isfinite(read_recording("a.csv", **options).signal).all()
        except HardaError as error:
            assert "a.csv" in str(error)  # noqa: PT017 (either outcome is right)
