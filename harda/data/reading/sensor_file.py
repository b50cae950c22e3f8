"""One table through the steps: claims about its top, then its rows as streams, checked against those claims."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from harda.data.reading.checks.physics import UnitClaim, gravity_unit, settle_unit
from harda.data.reading.checks.timing import (
    count_samples,
    drop_filler,
    put_in_order,
    refuse_two_in_turns,
    unwrap,
    unwrap_timer,
)
from harda.data.reading.claims.channels import Channel
from harda.data.reading.claims.clock import TICKS_A_SECOND, Hints, stated_unit
from harda.data.reading.claims.metadata import pauses, stated_rates, stated_scales, stated_zone
from harda.data.reading.claims.moments import DAY_SECONDS, text_clock
from harda.data.reading.claims.signals import make_claims
from harda.data.reading.claims.study_layout import layout_in_study
from harda.data.reading.claims.takes import FEWEST_STEPS
from harda.data.reading.gathering import BLANK_LINE, UNREADABLE, Gathered, gather
from harda.data.reading.options import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, Layout, ReadOptions, some
from harda.data.reading.stream import Stream
from harda.data.reading.tables import Table
from harda.data.reading.tables.table import Block, is_number
from harda.data.sensors import UNITS, Sensor, plain_unit, unit_factor
from harda.data.zones import offset_name, set_to_unix, zone_of
from harda.errors import HardaError

MAIN_KINDS = ("acc", "gyro", "linear_acc", "gravity")  # a fault in any other sensor costs only that sensor
_BY_SIZE = "guessed from the size of the stamps and their steps"
_MOST_UNREADABLE = 0.2  # of the rows; more is no accident


def has_main_sensor(channels: Sequence[Channel]) -> bool:
    return any(channel.sensor and channel.sensor.kind in MAIN_KINDS for channel in channels)


class SensorFile:
    """A table of samples, with its layout from the study if it has one there."""

    def __init__(self, table: Table, options: ReadOptions, layout: Layout | None = None) -> None:
        self.written, self.layout = table, layout or layout_in_study(table, options)
        own = options.over(self.layout)
        self.claims = make_claims(table, own, {} if own.columns else self.layout.roles)
        self.table = self.claims.table
        self.path = table.file.path if table.file else Path("DataFrame")
        self.channels = [channel.name for channel in self.claims.channels]
        # What its reading has settled so far, by a layout's key and the stream or sensor: the value, and its ground.
        self.decided: dict[tuple[str, str], tuple[str | float, str]] = {}
        self.gravity_unit: str | None = None  # that the signal suggests, where none is stated
        for channel in self.claims.channels:
            if channel.sensor:
                self._decide_unit(channel.sensor, channel.unit, self.claims.profile.units.get(channel.sensor.kind, ""))

    def _decide_unit(self, sensor: Sensor, in_header: str, otherwise: str) -> None:
        unit = in_header if unit_factor(sensor.kind, in_header) else otherwise
        self.decided[f"units.{sensor.kind}", str(sensor)] = unit, "stated" if unit else "not stated, so used as it is"

    def with_blocks(self, blocks: Sequence[Block]) -> Self:
        """As if the table had only these rows, so that a long one can be read in parts."""
        part = copy(self)
        part.table = replace(self.table, blocks=lambda _: iter(blocks))
        part.claims = replace(self.claims, table=part.table)
        return part

    def read(self, options: ReadOptions, wanted: Sequence[str] = (), only_head: bool = False) -> list[Stream]:
        """A stream for each signal of each person and device. Holes in channels that are not `wanted` cost no rows."""
        options = options.over(self.layout)
        claims, table = self.claims, self.table
        if not claims.channels:
            names = some(list(filter(None, table.names))) or "its columns"
            raise HardaError(f"{table} has no channels among {names}. Name its columns with --columns.")
        if wanted and "sensor" not in claims.keys:
            signals = (replace(each, channels=self._only(each.channels, wanted)) for each in claims.signals)
            claims = replace(claims, signals=[signal for signal in signals if signal.channels])
        if not claims.signals:
            return []
        # Devices and sensors may come one after the other, so the first rows do not show which there are.
        only_head = only_head and not {"device", "sensor"} & claims.keys.keys() and not claims.wanted_rows
        gathered = gather(claims, self._hints(options), options, only_head)
        streams = list(self._sound_streams(gathered, options, only_head))
        if "device" in claims.keys and all(channel.guess and not channel.unit for channel in claims.channels):
            self._refuse_unlike_devices(streams)
        return streams

    def _refuse_unlike_devices(self, streams: list[Stream]) -> None:
        """They were all taken for accelerometers, so all or none must hold gravity."""
        vectors = [list(stream.values.values()) for stream in streams if len(stream.values) == 3]
        if len({gravity_unit(each) is None for each in vectors}) > 1:
            column, values = self.claims.keys["device"], [stream.keys["device"] for stream in streams]
            raise HardaError(
                f"{self.table}: {self.table.title(column)} seems to tell sensors apart, but {some(values, 5)} do not "
                f"say which. Write acc, gyro or mag there, or read one with --where {column + 1}={values[0]}."
            )

    def _only(self, channels: list[Channel], wanted: Sequence[str]) -> list[Channel]:
        if "device" in self.claims.keys and len(channels) == 1:
            return channels
        if "device" in self.claims.keys:
            return [channel for channel in channels if any(name.endswith(channel.name) for name in wanted)]
        return [channel for channel in channels if channel.name in wanted]

    def _hints(self, options: ReadOptions) -> Hints:
        rates = [options.input_rate] if options.input_rate else stated_rates(self.table, self.claims.facts)
        order = re.search(r"date format ([dm])", self.table.top, re.IGNORECASE)
        return Hints(
            self.claims.profile.ticks_a_second,
            rates[0] if len(rates) == 1 else None,
            day_first=order[1].lower() == "d" if order else None,
        )

    def _sound_streams(self, gathered: list[Gathered], options: ReadOptions, only_head: bool) -> Iterator[Stream]:
        """One stray row with a garbled key, or a slow side sensor, does not stop the others."""
        most_rows = max(each.rows_seen for each in gathered)
        has_main = any(has_main_sensor(each.signal.channels) for each in gathered)
        streams, notes, strays = [], [], 0
        for each in gathered:
            if each.keys and each.rows_seen < min(4, most_rows / 10):
                strays += each.rows_seen + each.dropped.total() - each.dropped[UNREADABLE]
                continue
            try:
                streams.append(self._stream(each, options, only_head, is_alone=len(gathered) == 1))
            except HardaError as error:
                if not has_main or has_main_sensor(each.signal.channels):
                    raise
                notes.append(f"left out {some(list(each.values))} ({str(error).partition('. ')[0]})")
        streams[0].notes += notes
        if strays:
            streams[0].rows_read += strays
            streams[0].dropped["its person or device has no other rows"] += strays
        yield from streams

    def _stream(self, gathered: Gathered, options: ReadOptions, only_head: bool, is_alone: bool) -> Stream:
        table, keys, channels = self.table, gathered.keys, gathered.signal.channels
        whose = [*filter(None, keys.values())] or [str(channels[0].sensor or channels[0].name)]
        stream = Stream(
            str(table) if is_alone else f"{table} ({', '.join(dict.fromkeys(whose))})",
            np.frombuffer(gathered.times),
            {name: np.frombuffer(buffer, np.float32) for name, buffer in gathered.values.items()},
            {channel.name: channel.unit for channel in channels},
            gathered.rows_kept + gathered.dropped.total(),
            gathered.dropped,
            [table.description] if table.description else [],
            np.frombuffer(gathered.labels, np.int16) if gathered.classes.names else None,
            gathered.classes.names,
            keys={what: value for what, value in keys.items() if what != "sensor"},
        )
        if only_head and gathered.rows_kept < 2:  # its readings begin later
            return stream
        if not only_head:
            self._refuse_unreadable(stream, gathered.example)
        self._set_clock(stream, gathered, options)
        if not only_head:
            if has_main_sensor(channels):
                refuse_two_in_turns(stream)
            if len(names := [each.name for each in channels if each.sensor == Sensor("acc")]) == 3:
                drop_filler(stream, names)
            self._convert(stream, channels, options.for_domain(keys.get("domain") or keys.get("person", "")))
        stream.notes += self.claims.notes
        if self.claims.label is not None:
            stream.notes.append(f"labels from {table.title(self.claims.label)}")
        return stream

    def _refuse_unreadable(self, stream: Stream, example: str) -> None:
        # In a log of many sensors, those that harda does not read may have longer rows.
        reasons = [UNREADABLE] if "sensor" in self.claims.keys else [UNREADABLE, "too many cells"]
        bad = sum(stream.dropped[reason] for reason in reasons)
        rows = len(stream.times) + bad
        if bad > max(_MOST_UNREADABLE * rows, 3) or (bad and bad == rows):
            reason = max(reasons, key=stream.dropped.__getitem__)
            raise HardaError(
                f"{stream.name}: {bad} of {rows} rows cannot be read ({reason}{example}). "
                "Give each sensor its own file, or choose the channels with --channels."
            )

    def _set_clock(self, stream: Stream, gathered: Gathered, options: ReadOptions) -> None:
        table, marks = self.table, {sign: np.concatenate(rows) for sign, rows in gathered.marks.items()}
        if gathered.clock:
            column, clock = gathered.clock
            if clock.form == "time of day":
                unwrap(stream.times, DAY_SECONDS)
            elif clock.form == "number":
                unwrap_timer(stream.times, clock.ticks_a_second)
            stream.times += clock.zero
            stream.ticks_a_second = clock.ticks_a_second
            self._set_zone(stream, options, clock.is_local, zone_of(clock.offsets) or offset_name(clock.utc_offset))
            stream.notes.append(f"time from {table.title(column)} in {clock.description}")
            if len(gathered.signal.clocks) == 1 and clock.description in TICKS_A_SECOND:
                is_stated = stated_unit(table.names[column]) == clock.description
                self.decided["time_unit", stream.name] = clock.description, "stated" if is_stated else _BY_SIZE
            elif order := re.search(r"\(%([dm]).%[dm]", clock.description):
                self.decided["date_order", ""] = "day-first" if order[1] == "d" else "month-first", "guessed"
            stream.cuts += pauses(table).tolist()
        elif len(stream.times):
            breaks = [rows for sign, rows in marks.items() if sign is None or sign in self.claims.takes]
            self._count_time(stream, breaks, options)
            stream.rate_hz = None if gathered.signal.is_sparse else stream.rate_hz
        signs = {
            BLANK_LINE if sign is None else f"each new value of {table.title(sign)}": marks[sign] for sign in marks
        }
        put_in_order(stream, signs)
        if (stream.rate_hz or 0) < LOWEST_RATE_HZ:
            raise HardaError(
                f"{stream.name} has {stream.rate_hz:.3g} rows a second, under the limit of {LOWEST_RATE_HZ} Hz. "
                "Export the raw signal, or check --time-unit."
            )

    def _set_zone(self, stream: Stream, options: ReadOptions, is_local: bool, of_times: str | None = None) -> None:
        """The file says which moment a local time means. The user's zone does so only where the file is silent."""
        stated = self.table.zone or stated_zone(self.claims.facts) or of_times
        stream.zone = options.zone or stated
        if stream.zone and is_local:
            set_to_unix(stated or stream.zone, stream.times)
        if stream.zone:
            self.decided["zone", ""] = stream.zone, "stated"
            stream.notes.append(f"in the time zone {stream.zone}")

    def _count_time(self, stream: Stream, breaks: list[np.ndarray], options: ReadOptions) -> None:
        """With no time column, only a counter, a blank line or a column of takes can show a break."""
        claims, table = self.claims, self.table
        stated = [claims.profile.rate_hz] if claims.profile.rate_hz else stated_rates(table, claims.facts)
        rates = [options.input_rate] if options.input_rate else stated
        if len(rates) != 1 or rates[0] > HIGHEST_RATE_HZ:
            states = f"the rates {' and '.join(f'{rate:g}' for rate in rates)} Hz" if rates else "no rate"
            remedy = "Pass --input-rate, or --time-column."
            if len(claims.channels) >= FEWEST_STEPS and not has_main_sensor(claims.channels):
                remedy += " If each row is a whole take, name the columns of one sample with --columns."
            raise HardaError(f"{table} has no time column and states {states}. {remedy}")
        stream.rate_hz, self.decided["input_rate", ""] = rates[0], (rates[0], "stated")
        stream.notes.append(f"a stated {rates[0]:g} Hz")
        if claims.counter is not None:
            breaks.append(count_samples(stream.times))
            stream.notes.append(f"lost rows counted by {table.title(claims.counter)}")
        stream.times /= rates[0]
        start, is_local = self._start(options)
        stream.times += start
        self._set_zone(stream, options, is_local)
        rows = np.unique(np.concatenate([np.empty(0, int), *breaks]))
        if cuts := stream.times[rows[(rows > 0) & (rows < len(stream.times))]].tolist():
            stream.cuts += cuts
            stream.notes.append(f"{len(cuts) + 1} takes, told apart by lines or a count that starts again")

    def _start(self, options: ReadOptions) -> tuple[float, bool]:
        """The time of the first row, and whether it is local time."""
        pattern = self.claims.profile.start
        if not (found := pattern and re.search(pattern, self.table.top, re.IGNORECASE | re.MULTILINE)):
            return 0.0, False
        if is_number(found["date"]):
            return float(found["date"]), False
        moment = pd.Series([f"{found['date']} {found.groupdict().get('time', '')}"])
        clock = text_clock(moment, f"{self.table}: the start", options, self._hints(options).day_first)
        return clock.seconds(moment)[0], not self.claims.profile.starts_in_utc

    def _convert(self, stream: Stream, channels: list[Channel], options: ReadOptions) -> None:
        """To harda's units and signs, in place."""
        profile, sensors = self.claims.profile, defaultdict[tuple[Sensor, str], list[str]](list)
        for channel in channels:
            if channel.sensor:
                sensors[channel.sensor, channel.unit].append(channel.name)
        scales = [] if options.as_in == "0.2" else stated_scales(self.table)
        negated = () if profile.negated_since_0_2 and options.as_in == "0.2" else profile.negated
        corrected: dict[str, str] = {}  # a profile that is wrong about gravity is as wrong about what lacks it
        for (sensor, in_header), names in sorted(sensors.items(), key=lambda item: item[0][0].kind == "linear_acc"):
            kind, known = sensor.kind, UNITS[sensor.kind]
            told = options.units.get(kind) or (options.units.get("acc", "") if known is UNITS["acc"] else "")
            expected = profile.units.get(kind, "")
            claim = UnitClaim(in_header, plain_unit(told), corrected.get(expected, expected), profile.name, scales)
            if self.layout.units.get(kind) and plain_unit(self.layout.units[kind]) != (in_header or expected):
                claim = UnitClaim(user=claim.user or plain_unit(self.layout.units[kind]))  # the user's correction
            unit = settle_unit(stream, sensor, names, claim)
            if not unit and known is UNITS["acc"] and len(names) == 3:
                self.gravity_unit = self.gravity_unit or gravity_unit([stream.values[name] for name in names])
            if not told:
                self._decide_unit(sensor, unit, "")
            if expected and not in_header and known is UNITS["acc"]:
                corrected[expected] = unit
            factor, sign = unit_factor(kind, unit), -1 if kind in negated else 1
            for name in names:
                stream.values[name] *= np.float32(sign * (factor or 1))
                stream.units[name] = next(iter(known)) if factor else unit
            if sign < 0:
                stream.notes.append(f"{sensor} negated, as {profile.name} has the opposite signs")
