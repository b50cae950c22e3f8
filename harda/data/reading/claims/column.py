"""One column as its heading and its first cells show it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harda.data.reading.claims.profiles import Profile
from harda.data.reading.tables import Table
from harda.data.reading.tables.table import is_number, is_value
from harda.data.sensors import plain_unit, words

_FORMAT_STRING = re.compile(r"%\w+\((.*)\)")  # %float(AccelX)
_UNIT_IN_WORDS = re.compile(r"[_ ](meters|radians|degrees)[_ ]per[_ ]second([_ ]squared)?$", re.IGNORECASE)
_UNIT_IN_SQUARE_BRACKETS = re.compile(r"\[(?![xyz\d]\])([^\[\]]*)\]$", re.IGNORECASE)
_UNIT_IN_BRACKETS = re.compile(r"[(\[](?![xyz\d][)\]]$)(.*)[)\]]\s*$", re.IGNORECASE)
_UNIT_AT_THE_END = re.compile(
    r"(?:[_ ](?:in[_ ])?|(?<=[xyz]) ?/ ?)"
    r"(m?g|m/s\S*|m_?p?s[_^]?2|m_?ss|m?dps|(?:deg|rad|°)[/_]?p?s(?:ec)?|(?:u|μ|micro)t|gauss)$",
    re.IGNORECASE,
)
# Other spellings of sensors, as patterns for lower-case words. `split_channel` cannot learn them: stored models
# group their channels by it, and must go on doing so in the same way.
_SPELLINGS = {
    r"\baccelerometer acceleration\b|\b(a[cx]+[eé]?l+[eé]?r[oóa]\w*|accelation|accs|beschleunigung\w*)\b": "acc",
    r"\bgyro(scope)? rotation\b|\b(g[iy]ros\w*|gyrom\w*)\b": "gyro",
    r"\b(ang\w* ?(vel\w*|speed|rate)|rot(ation)? ?(rate|vel\w*))\b": "gyro",
    r"\bmagnetometer magnetic field\b|\b(magnet|magneto|magnetom\w+|compass)\b": "mag",
    r"\b(acc|gyr|mag)m\b": r"\1",
    r"\bgy(?= [xyz]$)": "gyro",
    r"\b([xyz])(acc|gyr|mag)([a-z]*)\b": r"\2\3 \1",
    r"^([xyz])([agm])$": r"\2\1",
    r"\ba(?=\d+ ?[xyz]$|[xyz] ?\d+$)": "acc",  # ax1
    r"\bg(?=\d+ ?[xyz]$|[xyz] ?\d+$)": "gyro",
    r"\b(acc|accel|gyr|gyro|mag) ?([xyz]) ?(\d+)$": r"\1\3 \2",
    r"\b(acc|accel|gyr|gyro|mag)(\d+)([xyz])$": r"\1\2 \3",
    r"(?<=acc|cel|yro) (channel|data|values?)\b|(?<=\b[xyz]) val(ues?)?$": "",
    r"(?<= )a([xyz])$": r"acc \1",  # wrist_ax
    r"(?<= )g([xyz])$": r"gyro \1",
    r"(?<= )m([xyz])$": r"mag \1",
    "^加速度": "acc ",
    "^角速度": "gyro ",
    "^磁场": "mag ",
    r"^angle (?=[xyz]$)": "euler ",
}


@dataclass(frozen=True, eq=False)
class Column:
    number: int  # from 0
    title: str  # for messages
    written: str  # the words of its heading, in lower case and without the unit
    name: str  # the same, as harda spells them
    unit: str
    cells: pd.Series
    values: np.ndarray  # the cells as numbers, with NaN for those that are none

    @cached_property
    def filled(self) -> pd.Series:
        return self.cells.dropna()

    @cached_property
    def is_numeric(self) -> bool:
        return bool(np.isfinite(self.values).sum() > len(self.filled) / 2)

    @cached_property
    def holds_moments(self) -> bool:
        """Dates or times of day, as text or as a type of their own."""
        if self.cells.dtype.kind in "mM":
            return bool(len(self.filled))
        first = [] if self.is_numeric else [str(cell).strip() for cell in self.filled.head(20)]
        return sum(is_value(cell) and not is_number(cell) for cell in first) > len(first) / 2

    @cached_property
    def is_text(self) -> bool:
        return bool(len(self.filled)) and not self.is_numeric and not self.holds_moments

    @cached_property
    def holds_codes(self) -> bool:
        """Words or whole numbers, as the names of people and classes are."""
        numbers = self.values[np.isfinite(self.values)]
        return self.is_text or (self.is_numeric and bool((numbers == np.round(numbers)).all()))

    @cached_property
    def codes(self) -> np.ndarray:
        """A number for each different cell."""
        return pd.factorize(self.cells)[0]

    @cached_property
    def changes(self) -> float:
        """The share of rows that differ from the one before."""
        return float(np.count_nonzero(np.diff(self.codes)) / max(len(self.codes) - 1, 1))

    @cached_property
    def steps(self) -> np.ndarray:
        return np.diff(self.values[np.isfinite(self.values)])


def columns_of(table: Table, rows: pd.DataFrame, profile: Profile) -> list[Column]:
    return [column_of(table, rows, number, profile) for number in range(len(table.names))]


def column_of(table: Table, rows: pd.DataFrame, number: int, profile: Profile) -> Column:
    heading, unit = split_unit(table.names[number])
    unit = unit or plain_unit(table.units[number].strip("[]-*") if table.units else "")
    written = " ".join(words(heading))
    name = respelled(heading)
    for pattern, replacement in profile.rename.items():
        name = re.sub(pattern, replacement, name)
    return Column(number, table.title(number), written, name, unit, rows[number], table.numbers(rows[number]))


def split_unit(heading: str) -> tuple[str, str]:
    """`Gyro X (°/s)` is `Gyro X` in deg/s."""
    heading = unicodedata.normalize("NFKC", heading).strip()
    heading = _UNIT_IN_WORDS.sub(lambda found: f" ({found[1]}/s{'2' if found[2] else ''})", heading)
    if found := _FORMAT_STRING.fullmatch(heading):
        heading = found[1]
    if found := _UNIT_IN_SQUARE_BRACKETS.search(heading) or _UNIT_IN_BRACKETS.search(heading):
        return heading[: found.start()].strip(), plain_unit(found[1])
    if found := _UNIT_AT_THE_END.search(heading):
        return heading[: found.start()], plain_unit(re.sub(r"^(deg|rad|m)_?p?s_?", r"\1/s", found[1].lower()))
    return heading, ""


def respelled(heading: str) -> str:
    """Lower-case words, with each sensor in a spelling that `split_channel` knows."""
    name = " ".join(words(re.sub(r"(?<=[A-Z])(?=Acc|Gyr|Mag|Time|Axis)|(?<=ACC|GYR|MAG)(?=[A-Z][a-z])", " ", heading)))
    for pattern, replacement in _SPELLINGS.items():
        name = re.sub(pattern, replacement, name)
    return name
