"""Which of a study file's layouts a table has."""

from pathlib import Path

from harda.data.reading.claims.channels import sensor_named
from harda.data.reading.claims.metadata import facts_of, stated_rates, stated_zone
from harda.data.reading.claims.profiles import find_profile
from harda.data.reading.options import Layout, ReadOptions
from harda.data.reading.tables import Table
from harda.errors import HardaError


def layout_in_study(table: Table, options: ReadOptions) -> Layout:
    """A file that the study does not list gets what those of its shape have in common, but keeps what it states."""
    if not (study := options.study):
        return Layout()
    if layout := options.layout_of(table.place):
        if layout.header not in ((), tuple(table.names)):
            raise HardaError(
                f"{table} has other columns than the `header` of its layout in {study.path}. Delete that and the "
                "`roles` there, or write the study anew."
            )
        return layout
    headed = {name for name, layout in study.layouts.items() if layout.header == tuple(table.names)}
    stems = {(Path(name).stem, line.layout) for name, line in study.files.items() if line.layout in headed}
    namesakes = {layout for stem, layout in stems if stem == table.stem}
    names = namesakes or {layout for stem, layout in stems if sensor_named(stem) == sensor_named(table.stem)}
    if not (alike := [dict(study.layouts[name]) for name in names if name is not None]):
        return Layout()
    facts = facts_of(table)
    states = {
        "input_rate": stated_rates(table, facts),
        "zone": table.zone or stated_zone(facts),
        "units": find_profile(facts).units,
    }
    shared = {key: value for key, value in alike[0].items() if all(each[key] == value for each in alike)}
    return Layout(**{key: value for key, value in shared.items() if not states.get(key)})
