"""A table in which each row is a whole take, as in `ax0, ay0, az0, ax1, ..., label`, made into one of samples."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harda.data.reading.claims.channels import sensor_named
from harda.data.reading.claims.column import column_of
from harda.data.reading.claims.profiles import Profile
from harda.data.reading.claims.roles import TIME
from harda.data.reading.tables.table import Block, Table

FEWEST_STEPS = 25  # in a row; fewer numbered sensors may be the devices of a suit


def unfolded(table: Table, names: Sequence[str] | None, profile: Profile) -> Table:
    """The header shows such a table by numbering its axes. Or the user's `names` are those of one sample."""
    width = len(table.names)
    if width < FEWEST_STEPS:
        return table
    if names:
        series = [list(range(first, width, len(names))) for first in range(len(names))]
    else:
        numbered = _numbered(table.names)
        names, series = list(numbered), list(numbered.values())
    steps = len(series[0]) if series else 0
    if steps < FEWEST_STEPS or any(len(each) != steps for each in series) or not any(map(sensor_named, names)):
        return table

    # What a row says once may be its label or its person. A time or a measure of the whole take is no sample's.
    head, in_series = table.head(), set(np.ravel(series))
    others = (column_of(table, head, number, profile) for number in range(width) if number not in in_series)
    kept = [column.number for column in others if column.holds_codes and not TIME.search(column.name)]

    def blocks(text_columns: Sequence[int]) -> Iterator[Block]:
        for block in table.blocks([kept[number - len(series)] for number in text_columns if number >= len(series)]):
            cells = [block.rows[each].to_numpy().ravel() for each in series]
            cells += [block.rows[number].to_numpy().repeat(steps) for number in kept]
            rows = pd.DataFrame(dict(enumerate(cells)))
            yield Block(rows, block.left_out, np.arange(len(rows)) % steps == 0)

    description = ", ".join(filter(None, (table.description, f"each row is a take of {steps} samples")))
    names = [*names, *(table.names[number] for number in kept)]
    return replace(table, names=names, units=[], blocks=blocks, description=description)


def _numbered(headings: Sequence[str]) -> dict[str, list[int]]:
    """For each heading that recurs with a number at its end, its columns in the order of those numbers."""
    found = defaultdict(list)
    for column, heading in enumerate(headings):
        if parts := re.fullmatch(r"(.*[^\W\d_])[\W_]*(\d+)\]?", heading):
            found[parts[1]].append((int(parts[2]), column))
    return {name: [column for _, column in sorted(own)] for name, own in found.items() if len(own) >= FEWEST_STEPS}
