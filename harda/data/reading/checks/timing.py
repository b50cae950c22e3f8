"""One stream has one clock, which only runs forwards."""

from collections.abc import Iterator

import numpy as np

from harda.data.reading.checks.physics import steady_share
from harda.data.reading.options import HIGHEST_RATE_HZ
from harda.data.reading.stream import BLOCK, Stream
from harda.errors import HardaError

_MOST_REPEATS = 0.2
_TIMER_BITS = (16, 24, 31, 32)
_BETWEEN_TAKES_SECONDS = 1.0
_ROWS_TO_JUDGE = 2**16
_ROWS_A_FIT = 128  # a straight line is fitted to so many, which must span several packets
GAP_SECONDS = 0.25  # a wait or a fall of the clock up to this is jitter


def unwrap(times: np.ndarray, period: float) -> None:
    """Undo, in place, the falls of a clock that starts again after `period`."""
    falls = _falls(times)
    _shift(times, wraps := falls[times[falls - 1] - times[falls] > period / 2], np.full(len(wraps), period))


def unwrap_timer(times: np.ndarray, ticks_a_second: float) -> None:
    """Likewise for a timer of so many bits, which shows by falling from just under its top to just over zero."""
    falls = _falls(times)
    for period in (2**bits / ticks_a_second for bits in _TIMER_BITS):
        before, after = times[falls - 1], times[falls]
        wraps = falls[(before < period) & (after >= 0) & (after - before + period < 0.02 * period)]
        if len(wraps) and times.max() < period:
            _shift(times, wraps, np.full(len(wraps), period))
            return


def _falls(times: np.ndarray) -> np.ndarray:
    return np.flatnonzero(times[1:] < times[:-1]) + 1


def _shift(times: np.ndarray, rows: np.ndarray, amounts: np.ndarray) -> None:
    """From each of the rows on, add its amount."""
    for first, stop, total in zip(rows, [*rows[1:], len(times)], np.cumsum(amounts), strict=False):
        times[first:stop] += total


def count_samples(counts: np.ndarray) -> np.ndarray:
    """Turn a packet counter, in place, into sample numbers from 0 that skip the lost ones. Gives where it restarts."""
    steps = np.diff(counts)
    if not (steps > 0).any():
        counts[:] = np.arange(len(counts))
        return np.empty(0, int)
    top = counts.max() + 1
    period = min(each for each in (2.0 ** np.ceil(np.log2(max(top, 2))), 10.0 ** np.ceil(np.log10(max(top, 2)))))
    wraps = (steps < -period / 2) & ((period >= 2**16) | (steps + period < 0.1 * period) | (top == period))
    wraps &= (counts[1:] > 1) | (steps + period <= 4) | (top == period)  # a count from 0 or 1 again is a new take
    steps[wraps] += period
    restarts = np.flatnonzero(steps < 0) + 1
    early = steps[:BLOCK][steps[:BLOCK] >= 0]
    usual = np.median(early)
    if not usual or np.mean(early % usual == 0) < 0.9 or np.mean(early == usual) < 0.7:
        # Packets hold several samples, or other messages share the numbers. Then only a long leap is a loss.
        longest = 2 * max(np.percentile(early, 95), 1)
        usual = early[early <= longest].mean() or 1.0
        steps[steps <= longest] = usual
    steps[restarts - 1] = usual
    counts[0] = 0
    np.cumsum(np.round(steps / usual), out=counts[1:])
    return restarts


def put_in_order(stream: Stream, marks: dict[str, np.ndarray] | None = None) -> None:
    """Sort by time, drop repeats, fit an uneven clock and find the rate.

    `marks` are the rows at which a new take may begin, by what shows it: a blank line, or a column that changes.
    """
    if len(falls := _falls(stream.times)):
        if _would_shuffle(stream, falls):
            _lay_end_to_end(stream, falls, marks or {})
        _sort(stream)
    _settle_repeats(stream)
    if not stream.rate_hz:
        _fit_clock(stream)
    stream.keep(_against_previous(stream.times, np.greater, first=True), "repeated time")
    if len(stream.times) < 2:
        raise HardaError(f"{stream.name} has fewer than two samples, so it has no rate.")
    stream.rate_hz = stream.rate_hz or find_rate(stream.times, stream.name)


def _against_previous(times: np.ndarray, compare: np.ufunc, first: bool) -> np.ndarray:
    """Each time compared with the one before it, in one mask, since a week's is large."""
    mask = np.full(len(times), first)
    compare(times[1:], times[:-1], out=mask[1:])
    return mask


def _settle_repeats(stream: Stream) -> None:
    """Spread the rows that a coarse clock gives one time, and drop those that were written twice."""
    repeated = _against_previous(stream.times, np.equal, first=False)
    rows = np.flatnonzero(repeated)
    differing = np.logical_or.reduce([values[rows] != values[rows - 1] for values in stream.values.values()])
    if differing.sum() > max(_MOST_REPEATS * len(repeated), 2):
        if not _is_one_signal(stream, repeated):
            raise HardaError(
                f"{stream.name}: {differing.sum()} of {len(repeated)} rows repeat an earlier time with other values. "
                "Give each sensor its own file; or, if the clock is too coarse, "
                "pass --time-column none with --input-rate."
            )
        _spread(stream, repeated)
    elif len(rows):
        repeated[rows[differing]] = False
        stream.keep(~repeated, "repeated time")


def _pieces(array: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    return ((first, array[first : first + BLOCK]) for first in range(0, len(array), BLOCK))


def _sort(stream: Stream) -> None:
    if not (falls := len(_falls(stream.times))):
        return
    order = np.argsort(stream.times, kind="stable")
    moved = np.concatenate(
        [first + np.flatnonzero(rows - first != np.arange(len(rows))) for first, rows in _pieces(order)]
    )
    order = order[moved]
    for array in stream.arrays():
        array[moved] = array[order]
    stream.notes.append(f"sorted by time, which ran backwards {falls} time(s)")


def _would_shuffle(stream: Stream, falls: np.ndarray) -> bool:
    """Whether runs of rows cover the same time with other values, so that sorting would deal them into each other."""
    if not (stream.times[falls - 1] - stream.times[falls] > GAP_SECONDS).any():
        return False
    leaps = 0
    for _, rows in _pieces(np.argsort(stream.times, kind="stable")):
        far = np.flatnonzero(np.abs(np.diff(rows)) > 10)
        copies = np.logical_and.reduce(
            [values[rows[far]] == values[rows[far + 1]] for values in stream.values.values()]
        )
        leaps += len(far) - 2 * int(copies.sum())  # a packet that was sent twice leaps there and back
    return leaps > 5 * len(falls) + 5


def _lay_end_to_end(stream: Stream, falls: np.ndarray, marks: dict[str, np.ndarray]) -> None:
    """Takes that each count from their own zero. Something besides the clock must show where each begins."""
    times = stream.times
    restarts = falls[times[falls - 1] - times[falls] > GAP_SECONDS]
    signs = {sign: np.isin(restarts, rows) for sign, rows in marks.items()}
    unmarked = restarts[~np.logical_or.reduce([np.zeros(len(restarts), bool), *signs.values()])]
    if len(unmarked):
        row = unmarked[0]
        if abs(times[row - 1] - times[row] - 3600) < 60:
            raise HardaError(
                f"{stream.name}: at sample {row + 1} its clock is put back an hour, as at the end of summer time. "
                "Name the place where it was recorded, as with --zone Europe/Berlin."
            )
        raise HardaError(
            f"{stream.name}: at sample {row + 1} the time falls from {times[row - 1]:.3f} to {times[row]:.3f} s and "
            "goes on with other values. Save each recording in its own file, or number them in a column `trial`."
        )
    _shift(times, restarts, times[restarts - 1] - times[restarts] + _BETWEEN_TAKES_SECONDS)
    stream.cuts += times[restarts].tolist()
    sign = max(signs, key=lambda each: signs[each].sum())
    stream.notes.append(f"{len(restarts) + 1} takes laid end to end: the clock starts again with {sign}")


def _roughness(stream: Stream, lag: int) -> np.ndarray:
    """For each of the first rows, how far its values are from those `lag` rows on, in units of their deviation."""
    heads = [values[:_ROWS_TO_JUDGE].astype(float) for values in list(stream.values.values())[:12]]
    return np.mean([np.abs(head[lag:] - head[:-lag]) / (head.std() or 1) for head in heads], axis=0)


def _is_one_signal(stream: Stream, repeated: np.ndarray) -> bool:
    """Whether rows that share a stamp follow each other in time, or are several sensors' readings at that time."""
    if len(repeated) < 20 or (~repeated).sum() < 3:
        return False
    near, new_stamp = _roughness(stream, 1), ~repeated[1:_ROWS_TO_JUDGE]
    farther = min(_roughness(stream, lag).mean() for lag in (2, 3, 4))
    # A device at rest gives only noise, in which no row resembles the next. But few logs have over four sensors.
    smoothness = 1.1 if repeated.mean() > 0.8 else 0.9
    return bool(near.mean() < smoothness * farther and new_stamp.any() and near[new_stamp].mean() < 2 * near.mean())


def _spread(stream: Stream, repeated: np.ndarray) -> None:
    """Rows that share a stamp, from a coarse clock or one packet, lie evenly between it and the next."""
    firsts = np.flatnonzero(~repeated)
    stamps, counts = stream.times[firsts], np.diff(firsts, append=len(repeated))
    waits = np.diff(stamps)
    running = waits < max(3 * np.median(waits), GAP_SECONDS)
    running[0] &= len(running) < 2
    usual = waits[running].sum() / counts[:-1][running].sum() if running.any() else waits[0] / counts[0]
    steps = np.r_[np.where(running, waits / counts[:-1], np.minimum(usual, waits / counts[:-1])), usual]
    stamps[0] = max(stamps[0], min(stamps[1], stamps[0] + np.median(waits)) - counts[0] * steps[0])  # it began part way
    for first, piece in _pieces(stream.times):
        rows = first + np.arange(len(piece))
        stamp = np.searchsorted(firsts, rows, side="right") - 1
        piece[:] = stamps[stamp] + (rows - firsts[stamp]) * steps[stamp]
    stream.notes.append("rows that share a time stamp are spread evenly up to the next one")


def _fit_clock(stream: Stream) -> None:
    """Where the stamps say when rows arrived, in packets or on a radio's beat, fit them against the row's number.

    Such stamps stay near a straight line, although their usual step is not its slope. With lost samples they wander.
    """
    times, size = stream.times, min(_ROWS_A_FIT, len(stream.times) // 3)
    if size < 16:
        return
    head = times[:_ROWS_TO_JUDGE]
    steps = np.diff(head)
    usual, pace = np.median(steps), np.median(head[size:] - head[:-size]) / size
    if abs(usual - pace) <= 0.1 * pace:
        return
    wait = np.median(steps[: len(steps) // size * size].reshape(-1, size).max(axis=1))  # between two packets
    if wait > GAP_SECONDS:  # takes with pauses between them have a steady step, or a signal that leaps at each pause
        near, is_wait = _roughness(stream, 1), steps > wait / 2
        is_steady = usual > 0.002 and np.mean(np.abs(steps - usual) < 0.25 * usual) > 0.7
        if is_steady or near[is_wait].mean() > 2 * near.mean():
            return
    gaps = np.flatnonzero(np.diff(times) > max(1.5 * wait, GAP_SECONDS)) + 1
    fitted = np.concatenate([_line_through(piece, size, pace) for piece in np.split(times, gaps)])
    earliest, latest = np.percentile(times - fitted, [2, 98])
    if latest - earliest < 1.25 * wait and (fitted[1:] > fitted[:-1]).all():
        times[:] = fitted + earliest  # a sample is taken before it arrives
        stream.notes.append("its stamps are uneven, so its clock is fitted against the row number")


def _line_through(times: np.ndarray, size: int, pace: float) -> np.ndarray:
    """Times on straight lines between the means of blocks of about `size` rows, and on at their `pace` beyond them."""
    rows = np.arange(len(times))
    if len(times) > 2 * size:
        pace = np.polyfit(rows, times - times[0], 1)[0]
    firsts = np.linspace(0, len(times), max(len(times) // size, 1), endpoint=False).astype(int)
    counts, late = np.diff(firsts, append=len(times)), times - times[0] - pace * rows
    return times[0] + pace * rows + np.interp(rows, firsts + (counts - 1) / 2, np.add.reduceat(late, firsts) / counts)


def drop_filler(stream: Stream, names: list[str]) -> None:
    """Leave a gap for the rows of zeros that a logger writes where this accelerometer took no samples."""
    is_zero = stream.values[names[0]] == 0
    for name in names[1:]:
        for first, values in _pieces(stream.values[name]):
            is_zero[first : first + len(values)] &= values == 0
    if not is_zero.any():
        return
    runs = np.flatnonzero(np.diff(is_zero, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] > 1]
    if not len(runs) or (~is_zero).sum() < 2:
        return
    if steady_share([stream.values[name][~is_zero] for name in names]) > 0.8:  # without gravity, 0 is a reading
        stream.filler, stream.began = runs, float(stream.times[0])
        is_zero[:] = False
        for first, stop in runs:
            is_zero[first:stop] = True
        stream.keep(~is_zero, "zeros in place of samples")


def refuse_two_in_turns(stream: Stream) -> None:
    """Two devices whose rows alternate, with nothing to tell them apart, would read as one that shakes."""
    if len(stream.times) > 50 and len(stream.values) >= 3:
        near = np.median(_roughness(stream, 1))
        if near > 1 and any(near > 4 * np.median(_roughness(stream, lag)) for lag in (2, 3, 4)):
            raise HardaError(
                f"{stream.name}: its rows seem to come from several sensors or devices in turn. "
                "Give each its own file, or name the column that tells them apart `device` or `sensor` (--columns)."
            )


def find_rate(times: np.ndarray, where: str) -> float:
    """The rate that a sensor was set to, which lost samples and pauses do not change. `times` must rise."""
    steps = np.diff(times[: 2**20])
    usual = np.median(steps)
    running = steps[steps < max(10 * usual, GAP_SECONDS)]
    regular = running[np.abs(running - usual) < 0.55 * usual]
    # Where samples are stamped in bursts as they arrive, no step is the usual one, and only the mean tells.
    rate_hz = float(f"{1 / (regular if regular.sum() > 0.4 * running.sum() else running).mean():.5g}")
    if rate_hz > HIGHEST_RATE_HZ:
        raise HardaError(f"{where} gives {rate_hz:g} Hz, over the limit of {HIGHEST_RATE_HZ} Hz. Check --time-unit.")
    return rate_hz
