"""The options of every command that reads raw recordings."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

OPTIONS: dict[str, tuple[Any, str]] = {
    "study": (str, "A study file, which says how the recordings are read. `harda inspect FOLDER` writes one."),
    "skip": (str, "Patterns for the files and folders to leave out, such as 'old,*_copy.csv'."),
    "input_rate": (float, "The rate in Hz of files that have no time column."),
    "channels": (str, "The channels to keep, or those that stand for a model's, in its order."),
    "time_column": (str, "The column of time stamps, by its name or number, or none."),
    "time_unit": (str, "The unit of the time stamps: s, ms, us or ns."),
    "date_order": (str, "How to read a date such as 01/02/2024: day-first or month-first."),
    "zone": (str, "The time zone of the recording, such as Europe/Berlin or +02:00."),
    "max_gap": (float, "The longest gap to bridge, in seconds.  [default: 0.25]"),
    "columns": (str, "A name for every column, such as time,acc_x,acc_y,acc_z."),
    "units": (str, "Where files state none: acc=m/s2,gyro=deg/s, or DOMAIN:acc=g."),
    "where": (str, "Only the rows with these values, such as subject=7,device=watch."),
    "first_row": (int, "The line of the first sample."),
    "delimiter": (str, "The character between cells, or tab."),
    "decimal": (str, "The decimal mark: a point or a comma."),
    "encoding": (str, "The encoding of text that is not in UTF-8, UTF-16 or cp1252."),
    "label_column": (str, "The column of labels, by its name or number, or none."),
    "rename": (str, "Other names for labels, such as 0=sit,1=walk,junk=."),
    "label_unit": (str, "The unit of bare numbers in a label file: s, ms, us, ns, min or samples."),
    "label_clock": (
        str,
        "Intervals are on the file's clock (file), or count from its start (start) or midnight (day).",
    ),
    "label_offset": (float, "Seconds to add to the intervals' times."),
    "chip": (str, "The chip of a Nexmon capture: 4339, 43455c0, 4358 or 4366c0."),
    "as_in": (str, "0.2 reads devices' files as that harda did, and is the default for its models; or latest."),
}


def as_words(reading: dict[str, Any]) -> list[str]:
    """The options that were given, as they are typed."""
    return [word for name, value in reading.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which gets those that were given as one dict, `reading`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = {name: value for name in OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, reading=reading)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, Option(help=text)]
        )
        for name, (kind, text) in OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return wrapper
