"""`harda predict RUN -`: samples on standard input, and a row on standard output as each window completes."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harda.errors import HardaError
from harda.files import spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd

_OF_A_PIPE = {"input_rate", "channels", "columns", "units", "max_gap", "delimiter", "encoding"}
_OF_A_PIPE |= {"time_column", "time_unit", "date_order"}


def write_table(table: "pd.DataFrame", as_json: bool, with_header: bool = True) -> None:
    """CSV or JSON lines in UTF-8, whatever the console's encoding, and at once."""
    if as_json:
        text = "".join(f"{json.dumps(row)}\n" for row in table.to_dict("records"))
    else:
        text = spreadsheet_text(table)
        text = text if with_header else text.partition("\n")[2]
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def predict_pipe(
    run: Path, backbone: str | None, as_json: bool, events: bool, reading: dict[str, Any], **choices: Any
) -> None:
    """`choices` are arguments of `Adapter.stream`."""
    if others := [f"--{name.replace('_', '-')}" for name in reading if name not in _OF_A_PIPE]:
        raise HardaError(f"{', '.join(others)} is for files, and not for standard input.")
    import pandas as pd

    from harda.adapter import load
    from harda.configs import check
    from harda.data.reading.options import ReadOptions
    from harda.inference.live_text import arriving_lines, read_lines
    from harda.inference.live_windows import InputRate
    from harda.inference.stream import as_row
    from harda.model.events import operating_point_of

    options, model = check(ReadOptions, reading, "Options"), load(run, backbone)
    if events:
        operating_point_of(model.info_)
    rate: InputRate = options.input_rate or ("auto" if model.spec_.rate_hz else None)
    stream = model.stream(max_gap=options.max_gap, units=options.units, input_rate=rate, **choices)
    assert isinstance(sys.stdin.buffer, io.BufferedIOBase)
    has_windows = has_rows = False

    def write(predictions: list[Any]) -> None:
        nonlocal has_windows, has_rows
        has_windows = has_windows or bool(predictions)
        if rows := list(map(as_row, stream.take_events() if events else predictions)):
            write_table(pd.DataFrame(rows), as_json, with_header=not has_rows)
            has_rows = True

    for samples, times in read_lines(arriving_lines(sys.stdin.buffer, options.encoding), model.spec_, options):
        write(stream.push(samples, times))
    write(stream.flush())
    if not has_windows:
        seconds = stream.cutter.window_seconds
        raise HardaError(f"Standard input had no unbroken stretch of whole samples as long as a window, {seconds:g} s.")
    if not has_rows:
        write_table(pd.DataFrame(columns=["start", "end", "label", "confidence"]), as_json)
