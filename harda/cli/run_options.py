"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Sources = Annotated[str | None, Option(help="The labelled domain, several with commas between, or all.")]
Data = Annotated[Path | None, Option(help="The data set.  [default: the one file in data/ with these domains]")]
Config = Annotated[Path | None, Option(help="A TOML file of settings, which these options override.")]
Seed = Annotated[int | None, Option(help="It decides all that is random.  [default: 0]")]
Backbone = Annotated[
    str | None,
    Option(
        help="cnn, deepconvlstm, time-frequency, wifi-small, small, large or file.py:Class.  [default: the data set's]"
    ),
]
Recipe = Annotated[str | None, Option(help="auto (default), paper or a TOML file of your own.")]
Steps = Annotated[int | None, Option(help="The length of training.  [default: by the source's size and the cost]")]
BatchSize = Annotated[int | None, Option(help="Windows from each domain a step.")]
Events = Annotated[
    str | None, Option(metavar="CLASS[,CLASS]", help="The classes that are events, or all for every class but Null.")
]
FalseAlarms = Annotated[
    str | None, Option(metavar="RATE", help="The most false events wanted, such as 2/day.  [default: by the best F1]")
]
Device = Annotated[str | None, Option(help="auto (default), cpu, cuda, cuda:N or mps.")]
Resume = Annotated[bool, Option("--resume", help="Go on with the run in --out, or the latest one.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, Option("--force", help="Replace the run in the folder.")]
OwnBackbone = Annotated[str | None, Option(help="file.py:Class, if the run used a backbone of your own.")]
TargetLabels = Annotated[
    str | None,
    Option(metavar="N|all", help="Learn from the labels of the target's first N train windows of each class, or all."),
]
NewClasses = Annotated[
    list[str] | None,
    Option("--new-class", metavar="NAME", help="A given label that is to become a new class. May be repeated."),
]
