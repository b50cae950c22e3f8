"""What the server refuses, so that no wearer can take it from the others. docs/live.md states each limit."""

import hashlib
import re
from typing import Any

import numpy as np
from pydantic_core import from_json

from harda.data.reading.checks.timing import GAP_SECONDS
from harda.errors import HardaError

MOST_BYTES = 2 * 2**20  # of a message
MOST_SECONDS = 600  # of samples in a message
MOST_WAITING = 16  # messages of one wearer
MOST_WEARERS = 1000
LONGEST_NAME = 100  # of a wearer or a channel


class Refusal(HardaError):
    """Bad input whose HTTP status is not 400."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def refuse_large(size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(413, f"A message may have {MOST_BYTES >> 20} MiB. Send shorter ones.")


def refuse_long(times: np.ndarray) -> None:
    if len(times) * GAP_SECONDS > MOST_SECONDS and np.diff(times).clip(0, GAP_SECONDS).sum() > MOST_SECONDS:
        raise Refusal(413, f"A message may hold {MOST_SECONDS} s of samples, with times in seconds. Send shorter ones.")


def parsed(content: bytes) -> dict[str, Any]:
    refuse_large(len(content))
    try:
        message = from_json(content)  # which is several times as fast as json.loads on numbers
    except ValueError as error:
        raise HardaError(f"The message is not JSON: {error}.") from error
    if not isinstance(message, dict):
        raise HardaError("The message must be a JSON object, with names for its values.")
    return message


def checked_name(name: object) -> str:
    """A browser cannot ask for a name that is only dots."""
    if not (isinstance(name, str) and name.strip(". ") and len(name) <= LONGEST_NAME and name.isprintable()):
        raise HardaError(f"A wearer's name must be text of 1 to {LONGEST_NAME} printable characters.")
    return name


def file_name(name: str) -> str:
    """A plain name stays as it is. Any other gets a digest, so that no two share a file, even where case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        return name
    plain = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40] or "wearer"
    return f"{plain}~{hashlib.sha256(name.encode()).hexdigest()[:12]}"
