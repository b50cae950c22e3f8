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
# Okabe and Ito's colours for the colour-blind, then Tol's, then some that are far from all of those.
_CODES = "0072b2 e69f00 009e73 cc79a7 56b4e9 d55e00 f0e442 332288 999933 882255"
_CODES += " 44eebb aa44cc 117733 661100 ffb0a0 1c2430 aaee44 ee2255 b0a0ff a67c52"
COLOURS = [f"#{code}" for code in _CODES.split()]
NULL_COLOUR, OTHERS_COLOUR = "#cfd5dc", "#7d8794"
_PAGES.globals |= {"version": __version__, "colours": COLOURS, "domain_colours": ("#46505c", "#ff3fa4")}


def _percent(share: float) -> str:
    """A class that is rare must not look absent."""
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


_PAGES.filters |= {"figure": "{:.3f}".format, "percent": _percent}


def rendered(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_whole(path, rendered(template, **values))
