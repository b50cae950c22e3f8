"""The command that serves a model to phones and other devices."""

import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from harda.cli.inference import Run
from harda.cli.run_options import OwnBackbone

if TYPE_CHECKING:
    from harda.serve.server import Server

Port = Annotated[int, Option(help="The server's port, or 0 for any free one.")]


def serve(
    run: Run,
    host: Annotated[str, Option(help="0.0.0.0 lets phones in. Off loopback, clients need a token.")] = "127.0.0.1",
    port: Port = 8000,
    state: Annotated[Path | None, Option(help="A folder that keeps what is learned from start to start.")] = None,
    adapt: Annotated[bool, Option(help="Learn each wearer as their samples come.")] = True,
    mqtt: Annotated[str | None, Option(metavar="URL", help="A broker, as mqtt://HOST or mqtts://USER@HOST.")] = None,
    record: Annotated[Path | None, Option(help="A folder in which to store the wearers' raw samples.")] = None,
    smooth: Annotated[bool, Option("--smooth", help="Smooth the predictions over time.")] = False,
    unknown: Annotated[bool, Option("--unknown", help="Call a window unknown if its novelty is over 0.5.")] = False,
    input_rate: Annotated[float | None, Option(help="The rate in Hz of plain messages that have no times.")] = None,
    units: Annotated[str | None, Option(help="Where plain messages state none: acc=m/s2,gyro=deg/s.")] = None,
    max_wearers: Annotated[int | None, Option(help="More are refused.  [default: 1000]")] = None,
    backbone: OwnBackbone = None,
) -> None:
    """Label the live samples of many wearers, over HTTP or MQTT, and show them on a page."""
    from harda.adapter import load
    from harda.configs import check
    from harda.serve.hub import Choices, Hub
    from harda.serve.server import Server

    options: dict[str, Any] = {"adapt": adapt, "state": state, "smooth": smooth, "unknown": unknown, "record": record}
    options |= {"input_rate": input_rate, "units": units, "max_wearers": max_wearers}
    choices = check(Choices, {name: value for name, value in options.items() if value is not None}, "Options")
    _run(Server(Hub(load(run, backbone), choices), host, port, os.environ.get("HARDA_TOKEN"), mqtt))


def serve_demo(out: Path | None, force: bool, port: int) -> None:
    from functools import partial

    import harda
    from harda.serve.demo import play
    from harda.serve.hub import Choices, Hub
    from harda.serve.server import Server

    hub = Hub(harda.demo(out, force=force, verbose=True).model, Choices(smooth=True))
    print("The recordings of three of the new wearers are now played to the server.", file=sys.stderr)
    _run(Server(hub, port=port, token=os.environ.get("HARDA_TOKEN"), tasks=[partial(play, hub)]))


def _run(server: "Server") -> None:
    import torch

    torch.set_num_threads(1)  # its batches are too small for more to pay
    is_new = not os.environ.get("HARDA_TOKEN")  # a token that the user chose stays out of logs
    print(f"The page:       {server.url('/', with_token=is_new)}")
    print(f"Sensor Logger:  {server.url('/sensor-logger', with_token=is_new)}")
    if server.guard.token and is_new:
        print("That token is new. To keep one from start to start, set HARDA_TOKEN.")
    print("Ctrl-C stops the server.", flush=True)
    gc.freeze()  # a full collection would walk all that has been imported, and hold up every answer meanwhile
    server.run()
