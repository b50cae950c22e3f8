"""What the report shows of each person, worked out from their tables."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from harda.data.zones import is_fixed
from harda.days.spans import NO_DATA, NOT_WORN
from harda.days.tables import Wearer
from harda.report import COLOURS, NULL_COLOUR, OTHERS_COLOUR

_NO_DATA_COLOUR = "#fff"


def colours_of(activities: Sequence[str]) -> dict[str, str]:
    unused = iter(COLOURS)
    return {name: NULL_COLOUR if name.casefold() == "null" else next(unused, OTHERS_COLOUR) for name in activities}


def section(wearer: Wearer, colours: dict[str, str]) -> dict[str, Any]:
    """It is small beside the table of minutes, which can then be let go."""
    days, valid = wearer.days, wearer.days[wearer.days["valid"]]
    worn_days = [own for own, worn in zip(wearer.day_warnings, days["wear_minutes"], strict=True) if worn]
    always = [text for text in (worn_days[0] if len(worn_days) > 1 else ()) if all(text in own for own in worn_days)]
    by_state = dict(enumerate(colours.values())) | {NO_DATA: _NO_DATA_COLOUR}
    rows_of = wearer.minutes.groupby("date").indices
    clock_minutes = _clock_minutes(wearer.minutes["time"])
    shown = []
    for (_, day), warnings in zip(days.iterrows(), wearer.day_warnings, strict=True):
        rows = rows_of[day["date"]]
        events = wearer.events[wearer.events["start"].str.match(f"{day['date']}[T ]")]
        shown.append(
            day.to_dict()
            | {
                "title": _title(day["date"]),
                "paths": _paths(clock_minutes[rows], wearer.minute_states[rows], by_state),
                "marks": _clock_minutes(events["start"]).tolist(),
                "warnings": [text for text in warnings if text not in always],
            }
        )
    return {
        "name": wearer.name,
        "zone": wearer.zone,
        "is_fixed": bool(wearer.zone and wearer.zone != "UTC" and is_fixed(wearer.zone) and len(days) > 1),
        "days": shown,
        "valid_days": len(valid),
        "totals": days.select_dtypes("number").sum().to_dict(),
        "means": valid.select_dtypes("number").mean().to_dict() if len(valid) else None,
        "warnings": [*wearer.warnings, *always],
    }


def _title(day: str) -> str:
    return day.capitalize() if day.startswith("day") else f"{date.fromisoformat(day):%a} {day}"


def _clock_minutes(times: pd.Series) -> np.ndarray:
    """From midnight, as the wearer's clock showed them."""
    return times.astype(str).str.extract(r"(\d\d):(\d\d)").to_numpy(int) @ np.array([60, 1])


def _paths(minutes: np.ndarray, states: np.ndarray, colours: dict[int, str]) -> dict[str, str]:
    """By colour, an SVG path in a box of 1,440 by 2. An hour that came twice has its second time in the lower half.

    Non-wear is left out, so that the hatching behind the strip shows there. An hour that was skipped has no data.
    """
    again = pd.Series(minutes).duplicated().to_numpy()
    upper = np.full(1440, NO_DATA)
    upper[minutes[~again]] = states[~again]
    lower = upper.copy()
    lower[minutes[again]] = states[again]
    paths, place = dict[str, str](), 0
    for (top, bottom), run in groupby(zip(upper.tolist(), lower.tolist(), strict=True)):
        width = len(list(run))
        for state, y, height in [(top, 0, 2)] if top == bottom else [(top, 0, 1), (bottom, 1, 1)]:
            if state != NOT_WORN:
                paths[colours[state]] = paths.get(colours[state], "") + f"M{place} {y}h{width}v{height}h-{width}z"
        place += width
    return paths
