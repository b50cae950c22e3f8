"""The `harda` command. Heavy imports stay inside the commands, so that help answers at once."""

import atexit
import codecs
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from harda import __version__
from harda.cli import benchmark, data, days, inference, serve, shrink, training, wearer
from harda.errors import HardaError, HardaWarning

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_MAKING = (training.demo, data.prepare, data.inspect, training.train, training.adapt, training.evaluate)
_USING = (inference.predict, wearer.suggest, wearer.calibrate, shrink.shrink, inference.export)
for command in (*_MAKING, *_USING, days.summarise, serve.serve, benchmark.benchmark):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"harda {__version__}")
        raise typer.Exit


@app.callback()
def _root(version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version.")) -> None:
    """Make an activity-recognition model work on a new person, device or room, without labels from there."""


def _spell_out(error: UnicodeError) -> tuple[str | bytes, int]:
    """The tables' own signs in ASCII, and any other letter as its escape."""
    assert isinstance(error, UnicodeEncodeError)
    signs = str.maketrans({"→": ">", "±": "+-", "²": "2"})
    return error.object[error.start : error.end].translate(signs).encode(
        "ascii", "backslashreplace"
    ).decode(), error.end


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each of harda's warnings as one sentence, with no file or line."""

    def show(message: Warning | str, *place: Any) -> None:
        if isinstance(message, HardaWarning):
            print(f"Warning: {message}", file=sys.stderr)
        else:
            usual(message, *place)

    with warnings.catch_warnings(action="always", category=HardaWarning):
        usual, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
        yield


def main() -> None:
    # By default torch's idle threads spin so long that one other busy program makes training ten times as slow.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    gc.set_threshold(200_000)  # the usual 700 spends a second on searching what the imports make
    atexit.register(gc.freeze)  # and another on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that is not UTF-8 lacks some letters
        codecs.register_error("harda", _spell_out)
        sys.stdout.reconfigure(errors="harda")
    try:
        with _plain_warnings():
            app(prog_name="harda")
    except HardaError as error:
        sys.exit(f"Error: {error}")
    except MemoryError as error:
        needed = f" ({error})" if str(error) else ""
        sys.exit(f"Error: There is not enough memory{needed}. Split the input, or use a machine with more.")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
