"""What every card's decoder gives, and the steps that they share."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from harda.data.phase import Cleaning
from harda.errors import HardaError

Key = TypeVar("Key", bound=Hashable)
_WRAP_MICROSECONDS = 2**32
_MOST_BYTES_A_RECORD = 2**14


@dataclass(frozen=True)
class Packets:
    """The first transmit stream of one sender."""

    times: np.ndarray  # (packets,) in seconds, in the file's order
    csi: np.ndarray  # (packets, channels), complex: each receiving antenna's subcarriers, in order of frequency
    channels: tuple[str, ...]
    card: str
    cleaning: Cleaning  # what this card's phase needs
    dropped: Counter[str]  # packets, by reason


def csiread() -> Any:
    try:
        import csiread
    except ImportError as error:
        raise HardaError("WiFi captures need csiread. Install it in harda's folder: pip install '.[csi]'") from error
    return csiread


def nothing_in(name: str, hint: str = "It may be cut off, or another kind of file.") -> HardaError:
    return HardaError(f"{name} holds no channel state that can be read. {hint}")


def refuse_lost_rest(name: str, content: bytes, offset: int) -> None:
    """Where the records stop adding up. A last one that is cut off is usual, but more would be lost in silence."""
    if len(content[offset:].rstrip(b"\0")) > _MOST_BYTES_A_RECORD:
        raise HardaError(f"{name} is damaged at byte {offset:,} of {len(content):,}. Copy it again, or cut it there.")


def commonest(name: str, keys: Sequence[Key | None]) -> Key:
    """Of the senders or formats in a capture, the one that is read."""
    if not (counted := Counter(key for key in keys if key is not None).most_common(1)):
        raise nothing_in(name)
    return counted[0][0]


def seconds_of(microseconds: Sequence[int]) -> np.ndarray:
    """A card's counter of 32 bits starts again every 72 minutes."""
    ticks = np.array(microseconds, np.float64)
    wraps = np.cumsum(np.diff(ticks, prepend=ticks[:1]) < -_WRAP_MICROSECONDS / 2)
    return (ticks + wraps * float(_WRAP_MICROSECONDS)) / 1e6


def signed_bits(rows: np.ndarray, firsts: np.ndarray, width: int) -> np.ndarray:
    """From each row of bytes, the signed numbers of `width` bits that begin at the bits `firsts`, lowest bit first."""
    low, high = rows[:, firsts // 8], rows[:, (firsts + width - 1) // 8]
    words = low | high.astype(np.uint16) << 8  # no number here reaches into a third byte
    return (words << (16 - width - firsts % 8).astype(np.uint16)).astype(np.int16) >> 16 - width


def stacked(blocks: Sequence[bytes], size: int) -> np.ndarray:
    return np.frombuffer(b"".join(block[:size] for block in blocks), np.uint8).reshape(-1, size)


def carrying(near: int, far: int) -> np.ndarray:
    """The subcarriers from `near` to `far` on both sides of the centre, in order of frequency."""
    return np.r_[-far : 1 - near, near : far + 1]


def signed_names(carriers: np.ndarray) -> list[str]:
    return [f"subcarrier{carrier:+}" for carrier in carriers.tolist()]


def gathered(
    name: str,
    card: str,
    times: np.ndarray,
    csi: np.ndarray,
    subcarriers: Sequence[str],
    dropped: Counter[str],
    shares_phase: bool = False,
) -> Packets:
    """`csi` is (packets, subcarriers), or (packets, antennas, subcarriers) with zeros where a packet lacks an antenna.

    The antennas that most packets have are kept, and then the packets that have them all.
    """
    has_antennas, csi = csi.ndim == 3, csi.reshape(len(csi), -1, len(subcarriers))
    heard = csi.any(axis=2) & np.isfinite(csi).all(axis=2)
    antennas = np.flatnonzero(heard.sum(axis=0) > heard.any(axis=1).sum() / 2)
    whole = heard[:, antennas].all(axis=1)
    if not len(antennas) or not whole.any():
        raise nothing_in(name)
    if not whole.all() or len(antennas) < csi.shape[1]:
        csi = csi[np.ix_(whole, antennas)]
    prefixes = [f"antenna{antenna + 1}_" for antenna in antennas] if has_antennas else [""]
    return Packets(
        times[whole],
        csi.reshape(len(csi), -1),
        tuple(prefix + subcarrier for prefix in prefixes for subcarrier in subcarriers),
        card,
        "ratio" if shares_phase and len(antennas) > 1 else "line",
        dropped + Counter({"an antenna is missing" if has_antennas else "no signal": int((~whole).sum())}),
    )
