"""All the claims about one table: its signals, each with its channels and its clocks, and what else its rows say."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from harda.data.reading.claims.channels import (
    Channel,
    as_told,
    as_written,
    axes_of_any_sensor,
    find_channels,
    gravity_share,
    one_unit_a_sensor,
    sensor_named,
)
from harda.data.reading.claims.column import Column, columns_of
from harda.data.reading.claims.metadata import facts_of
from harda.data.reading.claims.profiles import Profile, find_profile
from harda.data.reading.claims.roles import ROLES, Roles, asked_column, find_roles
from harda.data.reading.claims.takes import unfolded
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.tables import NoTable, Table
from harda.errors import HardaError

_SPARSE = 0.2  # a sensor with no reading in a larger share of the rows has rows of its own


@dataclass(frozen=True)
class Signal:
    """Channels that are sampled together."""

    channels: list[Channel]
    clocks: list[int]  # the columns that may time them
    is_sparse: bool = False  # then a row with none of them belongs to another signal


@dataclass(frozen=True)
class Claims:
    table: Table
    profile: Profile
    facts: str  # what is written about the table outside its rows
    signals: list[Signal]
    channels: list[Channel]  # of all signals; where rows name their sensor, of those in the first rows
    counter: int | None
    label: int | None
    keys: dict[str, int]  # by what they tell apart: domain, person, device or sensor
    wanted_rows: dict[int, str]  # by column, the value that a row must have
    takes: list[int]  # a new value in one of these begins a new take
    states: list[int]  # or in one of these, if the clock starts again there
    head_rows: int
    notes: list[str]
    gravity_share: float | None  # of axes that name no sensor

    @property
    def roles(self) -> dict[int, str]:
        """What each column is, in the words of a study file."""
        roles = dict.fromkeys(range(len(self.table.names)), "-") | dict.fromkeys(self.takes, "take")
        roles |= {number: "time" for signal in self.signals for number in signal.clocks}
        roles |= {
            number: role for role, number in [("counter", self.counter), ("label", self.label)] if number is not None
        }
        roles |= {number: what for what, number in self.keys.items()}
        for channel in (channel for signal in self.signals for channel in signal.channels):
            name = channel.part if "sensor" in self.keys else channel.name
            roles[channel.column] = f"{name}_value" if name in ROLES else name
        return roles


def make_claims(table: Table, options: ReadOptions, given: dict[str, str]) -> Claims:
    """`given` are the roles of some columns, by their numbers or headings."""
    facts = facts_of(table)
    profile = find_profile(facts)
    if profile.refusal:
        raise HardaError(f"{table} cannot be used: {profile.refusal}.")
    table = _with_names(table.without_first(profile.header_rows) if profile.header_rows else table, profile, options)
    head = table.head()
    if head.empty:
        raise NoTable(f"{table} has no rows of numbers.")
    columns = columns_of(table, head, profile)
    numbers = {asked_column(table, name, "its role in the study file"): role.strip() for name, role in given.items()}
    plain = {n: role.lower() if role.lower() in ROLES else role or "-" for n, role in numbers.items() if n is not None}
    plain |= {number: "-" for number, name in enumerate(options.columns or ()) if name == "-"}
    roles = find_roles(table, columns, profile, options, plain)

    if key := roles.keys.get("sensor"):
        channels = axes_of_any_sensor(
            [replace(columns[n], name=name) for n, name in roles.named.items()] or roles.readings
        )
        signals = [Signal(channels, [clock.number for clock in roles.clocks])]
        sensors = dict.fromkeys(sensor_named(str(cell), in_a_cell=True) for cell in key.filled.unique()[:40])
        channels = [replace(channel, sensor=sensor) for sensor in sensors if sensor for channel in channels]
    else:
        told = one_unit_a_sensor([as_told(columns[number], name) for number, name in roles.named.items()])
        channels = _with_asked([*told, *find_channels(table, roles.readings, options)], columns, roles, options)
        for name in (name for name, count in Counter(each.name for each in channels).items() if count > 1 and told):
            raise HardaError(f"{table} has two columns with the role {name}. Correct one in the study file.")
        signals = _signals(channels, columns, roles.clocks)
    wanted_rows = {asked_column(table, name, "--where"): value for name, value in options.where.items()}
    return Claims(
        table,
        profile,
        facts,
        signals,
        channels,
        counter=roles.counter.number if roles.counter and not roles.clocks else None,
        label=roles.label.number if roles.label else None,
        keys={what: column.number for what, column in roles.keys.items()},
        wanted_rows={number: value for number, value in wanted_rows.items() if number is not None},
        takes=[column.number for column in roles.takes],
        states=[column.number for column in roles.states],
        head_rows=len(head),
        notes=_notes(roles, channels),
        gravity_share=gravity_share(channels, columns),
    )


def _with_names(table: Table, profile: Profile, options: ReadOptions) -> Table:
    if (samples := unfolded(table, options.columns, profile)) is not table:
        return samples
    if options.columns:
        if len(options.columns) != len(table.names):
            raise HardaError(f"{table} has {len(table.names)} columns, but --columns names {len(options.columns)}.")
        return replace(table, names=list(options.columns))
    if len(profile.columns) == len(table.names) and not any(table.names):
        return replace(table, names=list(profile.columns))
    return table


def _with_asked(channels: list[Channel], columns: list[Column], roles: Roles, options: ReadOptions) -> list[Channel]:
    """--channels may name any column of numbers by its own heading."""
    missing = set(options.channels or ()) - {channel.name for channel in channels}
    free = (column for column in columns if missing and column.is_numeric and column is not roles.label)
    asked = {channel.column: channel for channel in map(as_written, free) if channel.name in missing}
    return sorted([*(each for each in channels if each.column not in asked), *asked.values()], key=lambda c: c.column)


def _signals(channels: list[Channel], columns: list[Column], clocks: list[Column]) -> list[Signal]:
    """Sensors belong together unless they have clocks of their own, or fill different rows."""
    sensors = defaultdict(list)
    for channel in channels:
        sensors[str(channel.sensor or channel.name)].append(channel)
    own_clocks = _own_clocks(channels, clocks)
    shared = [clock.number for clock in clocks if clock.number not in own_clocks.values()]
    groups: dict[tuple[int | None, bytes | None], list[Channel]] = defaultdict(list)
    for members in sensors.values():
        empty = np.logical_and.reduce([columns[channel.column].cells.isna() for channel in members])
        rows = empty.tobytes() if empty.mean() > _SPARSE and len(sensors) > 1 else None
        groups[own_clocks.get(members[0].column), rows] += members
    return [
        Signal(members, shared if own is None else [own, *shared], is_sparse=rows is not None)
        for (own, rows), members in groups.items()
    ]


def _own_clocks(channels: list[Channel], clocks: list[Column]) -> dict[int, int]:
    """For a table like `time, ax, ay, az, time, gx, gy, gz`: the column that times each channel's."""
    timers = {}
    for channel in channels:
        if before := [clock for clock in clocks if clock.number < channel.column]:
            timers[channel.column] = before[-1]
    used = {timer.number: timer for channel in channels if channel.sensor and (timer := timers.get(channel.column))}
    if len(used) < 2 or len(timers) < len(channels) or not all(clock.is_numeric for clock in used.values()):
        return {}
    spans = [(np.nanmin(clock.values), np.nanmax(clock.values)) for clock in used.values()]
    lengths = [end - start for start, end in spans]
    if max(start for start, _ in spans) > min(end for _, end in spans) or max(lengths) > 50 * min(lengths):
        return {}  # they count from other zeros or in other units, so they cannot time one recording
    return {column: timer.number if timer.number in used else min(used) for column, timer in timers.items()}


def _notes(roles: Roles, channels: list[Channel]) -> list[str]:
    notes = [f"each row's {what} from {column.title}" for what, column in roles.keys.items() if column.codes.any()]
    guesses = {str(channel.sensor): channel.guess for channel in channels if channel.guess}
    notes += [f"{sensor} is a guess: {reason} (--columns)" for sensor, reason in guesses.items()]
    if channels and all(channel.name.startswith("column") for channel in channels):
        notes.append("its columns have no names, so no sensor is known (--columns)")
    used = {channel.column for channel in channels}
    states = [column.title for column in roles.states if column.number not in used]
    if states and not roles.label:
        notes.append(f"no channels, but perhaps labels (--label-column): {some(states)}")
        states = []
    if unused := [column.title for column in roles.unused if column.number not in used] + states:
        notes.append(f"no channels: {some(unused)}")
    return notes
