"""Files of one shape get one layout, since a single file may be too still or too short to show what its columns are."""

from collections import Counter, defaultdict

from harda.data.reading.claims.channels import sensor_named
from harda.data.reading.options import ReadOptions
from harda.data.reading.sensor_file import SensorFile
from harda.errors import HardaError

Reading = tuple[tuple[int, str], ...]  # the columns that are sensors' axes, and their channels
_STEADY_WITH_GRAVITY, _STEADY_WITHOUT = 0.8, 0.1  # the share of a signal that lies in its windows' means


def by_shape(files: list[SensorFile]) -> list[list[SensorFile]]:
    """A shape is a header, the sensor in a file's name, its device, and the places of its clocks and keys."""
    shapes = defaultdict(list)
    for file in files:
        claims = file.claims
        clocks = [signal.clocks for signal in claims.signals]
        shapes[repr((file.written.names, sensor_named(file.table.stem), claims.profile, clocks, claims.keys))].append(
            file
        )
    return list(shapes.values())


def one_layout_a_shape(files: list[SensorFile], options: ReadOptions) -> dict[SensorFile, SensorFile]:
    """For each file, the same with the sensors of its shape, which are those that most of its files show.

    With no header, a file that shows no sensor is no evidence against one; and a header of the same build names them.
    """
    agreed = {file: file for file in files}
    headed: dict[tuple[int, ...], dict[Reading, SensorFile]] = defaultdict(dict)  # by the columns of their sensors
    shapes = by_shape([file for file in files if not file.layout.roles and "sensor" not in file.claims.keys])
    for members in sorted(shapes, key=lambda members: not any(members[0].table.names)):
        votes, has_header = Counter(map(_sensors, members)), any(members[0].table.names)
        model = max(members, key=lambda file: (has_header or len(_sensors(file)), votes[_sensors(file)]))
        build = tuple(column for column, _ in _sensors(model))
        if has_header:
            headed[build][_sensors(model)] = model
        elif len(headed[build]) == 1 and sensor_named(model.table.stem) is None:
            (model,) = headed[build].values()
        for file in members:
            own, usual = dict(_sensors(file)), dict(_sensors(model))
            # The same sensors in another order stay so, where it is gravity that shows them.
            if own != usual and (set(own.values()) != set(usual.values()) or model not in members):
                roles = {str(column + 1): model.claims.roles[column] for column in own | usual}
                agreed[file] = SensorFile(file.written, options, file.layout.model_copy(update={"roles": roles}))
                agreed[file].claims.notes.append(f"its sensors are guessed to be those of {model.path.name}")
    return agreed


def _sensors(file: SensorFile) -> Reading:
    return tuple((channel.column, channel.name) for channel in file.claims.channels if channel.sensor)


def share_clocks(members: list[SensorFile]) -> None:
    """Give the files of a shape the time unit and the order of day and month that all the readable ones show."""
    for key in ("time_unit", "date_order"):
        values = {value for file in members for (what, _), (value, _) in file.decided.items() if what == key}
        for file in members if len(values) == 1 else ():
            if not getattr(file.layout, key) and not any(what == key for what, _ in file.decided):
                file.layout = file.layout.model_copy(update={key: next(iter(values))})


def unlike_sensors(members: list[SensorFile]) -> dict[SensorFile, HardaError]:
    """Axes that name no sensor are taken for acceleration. If only some files hold gravity, that has no support."""
    shares = {file: file.claims.gravity_share for file in members if file.claims.gravity_share is not None}
    if not any(share > _STEADY_WITH_GRAVITY for share in shares.values()):
        return {}
    question = (
        "names no sensor, and lacks the gravity that other files of its shape hold. "
        "Say which sensor it is with --columns, or leave it out with --skip."
    )
    return {file: HardaError(f"{file.table} {question}") for file, share in shares.items() if share < _STEADY_WITHOUT}
