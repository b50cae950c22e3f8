"""The `harda` command. Heavy imports stay inside the commands, so that help answers at once."""

import atexit
import gc
import os
import sys

import typer

from harda import __version__
from harda.cli import benchmark, data, inference, training
from harda.errors import HardaError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_MAKING = (training.demo, data.prepare, data.inspect, training.adapt, training.evaluate)
for command in (*_MAKING, inference.predict, inference.calibrate, inference.export, benchmark.benchmark):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"harda {__version__}")
        raise typer.Exit


@app.callback()
def _root(version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version.")) -> None:
    """Make an activity-recognition model work on a new person, device or room, without labels from there."""


def main() -> None:
    # By default torch's idle threads spin so long that one other busy program makes training ten times as slow.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    gc.set_threshold(200_000)  # the usual 700 spends a second on searching what the imports make
    atexit.register(gc.freeze)  # and another on the way out
    try:
        app(prog_name="harda")
    except HardaError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
