"""Pages that are one file each and work offline. They draw what they are given, and compute no score."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from harda import __version__
from harda.files import write_whole

_PAGES = Environment(
    loader=PackageLoader("harda.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# Okabe and Ito's colours for the colour-blind, then Tol's.
_COLOURS = "0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 f0e442 332288 999933 882255 44aa99 aa4499 88ccee 661100"


def colour(index: int) -> str:
    """A class's own colour. After the named ones, the hue goes round by the golden angle, so that none comes twice."""
    if index < len(named := _COLOURS.split()):
        return f"#{named[index]}"
    return f"hsl({index * 137.508 % 360:.1f},{45 + index % 2 * 25}%,{35 + index % 3 * 15}%)"


_PAGES.globals |= {"version": __version__, "colour": colour, "colours": [f"#{each}" for each in _COLOURS.split()]}
_PAGES.filters |= {"figure": "{:.3f}".format, "signed": "{:+.3f}".format, "percent": "{:.0%}".format}


def rendered(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_whole(path, rendered(template, **values))
