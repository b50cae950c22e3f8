"""A recording, a local day at a time. A wearable's own file is also read so, and may then be of any length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from harda.data.reading import ReadOptions
from harda.data.reading.claims.clock import is_epoch
from harda.data.reading.layout import Entry
from harda.data.reading.reader import read_streams
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.tables import Kind, kind_of
from harda.data.reading.tables.table import Block
from harda.data.recording import Recording
from harda.data.zones import day_around
from harda.days.spans import Spans
from harda.errors import HardaError, Message
from harda.inference.inputs import read_as_model
from harda.model.info import ModelInfo

_WEARABLES = (Kind.AXIVITY, Kind.GENEACTIV, Kind.ACTIGRAPH)  # their rows are in order, with Unix time in column 0
_CONTEXT_SECONDS = 60  # beyond a window's length, so that smoothing does not begin anew at midnight
_FEWEST_ROWS = 10  # of a day that is read by itself; fewer show no rate


@dataclass(frozen=True)
class Piece:
    start: float  # the day's two midnights
    end: float
    recording: Recording  # of the day, with a margin on either side
    warnings: list[Message]  # from reading this day alone


def with_data(recording: Recording) -> Spans:
    assert recording.rate_hz
    firsts, stops, starts = map(np.array, zip(*recording.spans(), strict=True))
    return Spans.of(starts, starts + (stops - firsts) / recording.rate_hz, 0)


def read_days(entry: Entry, options: ReadOptions, info: ModelInfo, warnings: list[Message]) -> Iterator[Piece]:
    """As the model takes it. A recording whose clock has no dates begins at 0. `warnings` get those on all of it."""
    assert info.spec.rate_hz
    margin, (file, *others) = _CONTEXT_SECONDS + info.spec.samples / info.spec.rate_hz, entry.files
    if not others and isinstance(file, SensorFile) and file.table.file and kind_of(file.table.file) in _WEARABLES:
        head = read_streams(entry, options, only_head=True)[0][0]
        for start, end, blocks in _blocks_by_day(file, head.zone, margin):
            own: list[Message] = []
            yield Piece(start, end, _read(replace(entry, files=[file.with_blocks(blocks)]), options, info, own), own)
        return
    recording = _read(entry, options, info, warnings)
    if not is_epoch(zero := recording.stretches[0]):
        recording = replace(recording, stretches={row: at - zero for row, at in recording.stretches.items()}, zone=None)
    recorded = with_data(recording)
    moment = recorded.edges[0]
    while moment < recorded.edges[-1]:
        start, end = day_around(recording.zone, moment)
        yield Piece(start, end, recording.cut(*recording.rows_at(np.array([start - margin, end + margin]))), [])
        moment = recorded.next_with_data(end)


def _read(entry: Entry, options: ReadOptions, info: ModelInfo, warnings: list[Message]) -> Recording:
    recording = read_as_model(entry, options, info, warnings)
    for report in recording.reports:
        if lost := [f"{reason}: {count}" for reason, count in report.dropped.items() if reason != "blank"]:
            warnings.append(Message(f"Some of {report.file} was left out ({'; '.join(lost)}).", "left-out"))
    return recording


def _blocks_by_day(file: SensorFile, zone: str | None, margin: float) -> Iterator[tuple[float, float, list[Block]]]:
    """Each day's midnights and rows. Only the rows of one day and one block are held."""
    held: list[Block] = []
    done = -np.inf  # the end of the last day that was given
    for block in chain(file.table.blocks(()), [None]):
        if block is not None:
            if block.rows[0].min() < done:
                raise HardaError(
                    f"The clock of {file.table} goes back to an earlier day. Export it as CSV, and split it."
                )
            held.append(block)
        while (first := _first_time(held, done)) is not None:
            start, end = day_around(zone, first)
            if block is not None and not block.rows[0].max() >= end + margin:
                break
            day, held, done = _during(held, start - margin, end + margin), _from(held, end - margin), end
            if sum(len(each.rows) for each in day) >= _FEWEST_ROWS:
                yield start, end, day
            del day


def _first_time(blocks: list[Block], since: float) -> float | None:
    later = (times[times >= since] for times in (block.rows[0].to_numpy() for block in blocks))
    return next((float(times.min()) for times in later if len(times)), None)


def _during(blocks: list[Block], start: float, end: float) -> list[Block]:
    inside = ((block, block.rows[0].between(start, end)) for block in blocks)
    return [block if rows.all() else replace(block, rows=block.rows[rows]) for block, rows in inside if rows.any()]


def _from(blocks: list[Block], start: float) -> list[Block]:
    """Their damage was counted with the day before."""
    return [Block(block.rows) for block in _during(blocks, start, np.inf)]
