"""The `harda` command. Heavy imports stay inside the commands, so that help answers at once."""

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
    try:
        app(prog_name="harda")
    except HardaError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
