"""The command that adds up long recordings by the day."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harda.cli.inference import Run
from harda.cli.output import print_table
from harda.cli.reading import with_reading_options
from harda.cli.run_options import OwnBackbone
from harda.errors import Message, warn

_MOST_ROWS, _MOST_WARNINGS = 31, 10


@with_reading_options
def summarise(
    run: Run,
    path: Annotated[Path, Argument(help="One recording, or a folder with a subfolder or a recording for each person.")],
    out: Annotated[Path, Option(help="The folder for days.csv, minutes.csv, events.csv and report.html.")],
    person: Annotated[str | None, Option(help="All of the recordings are of this one person.")] = None,
    valid_hours: Annotated[float, Option(help="The least wear of a valid day.")] = 16.0,
    still_minutes: Annotated[float, Option(help="A device that lies still for longer is not worn.")] = 90.0,
    unknown: Annotated[bool, Option("--unknown", help="Count what is like no class as unknown.")] = False,
    jobs: Annotated[int, Option(min=1, help="Recordings at a time; they share the cores.")] = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler to label the recordings.")] = None,
    backbone: OwnBackbone = None,
    force: Annotated[bool, Option("--force", help="Replace a summary of other recordings or another run.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Give each person's wear time, and the minutes and bouts of each activity, for each local day."""
    from harda.days import summary as days

    options: dict[str, Any] = {
        "person": person,
        "valid_hours": valid_hours,
        "still_minutes": still_minutes,
        "unknown": unknown,
    }
    options |= {"jobs": jobs, "scheduler": scheduler, "backbone": backbone, "force": force, "verbose": True}
    summary = days.summarise(run, path, out, **options, **reading)
    table = summary.days
    print(f"{out}: {table['valid'].sum()} of {len(table)} days are valid. Open {out / days.REPORT}.")
    if len(table) <= _MOST_ROWS:
        columns = ["wear_minutes", *(name for name in table if name.startswith("minutes_"))]
        rows = [
            [day["person"], day["date"], "yes" if day["valid"] else "no", *(round(day[name]) for name in columns)]
            for _, day in table.iterrows()
        ]
        print("\nIn minutes:")
        print_table(
            [["person", "date", "valid", "worn", *(name.removeprefix("minutes_") for name in columns[1:])], *rows]
        )
    others = [*(f"Skipped {each}." for each in summary.skipped), *summary.warnings]
    if len(others) > _MOST_WARNINGS:
        others = [*others[:_MOST_WARNINGS], f"The report has {len(others) - _MOST_WARNINGS} more."]
    for each in others:
        warn(Message(each))
