"""What the names of files and folders say: a domain and a label by a pattern, or classes by themselves."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from harda.data.recording import class_key
from harda.data.sensors import words
from harda.errors import HardaError

_NO_CLASSES = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?|mar|apr(il)?|may|june?|july?|"
    r"aug(ust)?|sept?(ember)?|oct(ober)?|nov(ember)?|dec(ember)?|"
    r"today|yesterday|morning|noon|afternoon|evening|night|am|pm|day|week(end|day)?|month|hour|"
    r"session|sess|recording|record|rec|trial|take|part|set|rep|round|visit|block|chunk|segment|clip|exp(eriment)?|"
    r"data(set)?|log|file|export|output|capture|sample|signal|sheet|raw|clean(ed)?|processed|(un)?label+ed|all|"
    r"test(ing)?|training|val(id|idation)?|first|second|third|last|later|before|after|pre|post|old|new|final|copy|"
    r"backup|untitled|unknown|misc|other|calib(ration)?|sub(ject)?|user|participant|person|patient|"
    r"sensors?|device|imu|csi|phone|watch|wrist|ankle|hip|waist|chest|thigh|pocket|home|lab|office|room|kitchen|garden|"
    r"indoors?|outdoors?|and|of"
)
_SIDES = {"left", "right"}  # alone they may be gestures
_ACTIVITIES = re.compile(
    r"(walk|run|jog|sit|stand|lie|ly|lay|sleep|rest|idle|still|null|jump|fall|cycl|bik|swim|row|driv|eat|drink|typ|"
    r"squat|wav|clap|punch|climb|(up|down)?stair)(e|s|t?ing|[gnmp]ing)?"
)
_DATE = r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|\d\d[-_.]\d\d[-_.](19|20)\d\d"
_IDENTIFIER = re.compile(rf"{_DATE}|(?=[a-f]*\d)(?=\d*[a-f])(?<![a-z])[0-9a-f]{{8}}", re.IGNORECASE)
_FIELD = re.compile(r"(\{\w*\}|\*|\?)")


class Pattern:
    """Such as `{domain}-{label}-*`. A field or `*` stands for any text within one name, as little as will do."""

    def __init__(self, text: str) -> None:
        self.text, self.fields = text, re.findall(r"\{(domain|label)\}", text)
        if not self.fields or len(set(self.fields)) < len(self.fields) or len(_FIELD.findall(text)) > 8:
            raise HardaError(
                f"--pattern {text!r} needs {{domain}}, {{label}} or both, each once, and at most 8 fields and stars. "
                "An example is '{domain}-{label}-*'."
            )
        wild = {"{domain}": "(?P<domain>[^/]+?)", "{label}": "(?P<label>[^/]+?)", "?": "[^/]"}
        pieces = (
            wild.get(piece, "[^/]*?") if _FIELD.fullmatch(piece) else re.escape(piece)
            for piece in _FIELD.split(text.replace("\\", "/"))
        )
        self._regex, self._depth = re.compile("".join(pieces), re.IGNORECASE), text.replace("\\", "/").count("/") + 1

    def match(self, path: PurePath) -> dict[str, str] | None:
        """The fields in the end of a path, with or without its suffix."""
        end = "/".join(path.parts[-self._depth :])
        bare = re.sub(r"\.[a-z]\w{1,6}(\.gz)?$", "", end, flags=re.IGNORECASE)
        found = self._regex.fullmatch(bare) or self._regex.fullmatch(end)
        return found and found.groupdict()


def proposed_pattern(names: Sequence[str]) -> str | None:
    """A pattern whose fields both vary among these files' names, if their first pieces do."""
    for mark in sorted("-_ .", key=lambda mark: (names[0].find(mark) < 0, names[0].find(mark))):
        pieces = [re.sub(r"\.[a-z]\w{1,6}(\.gz)?$", "", name).split(mark) for name in names]
        if (fewest := min(map(len, pieces))) < 2:
            continue
        first, second = ({each[place] for each in pieces} for place in (0, 1))
        fields = ["{domain}", "{label}" if len(second) > 1 else "*"]
        if any(map(is_activity, first)):
            fields = ["{label}", "{domain}"]
        return mark.join([*fields, "*"] if fewest > 2 and fields[1] != "*" else fields)
    return None


def series(name: str) -> str:
    """A name without its count or its date: walk, for walk_02.csv, walk.8f3a.csv or walk (2).csv."""
    return re.sub(r"[\W_]*\d[\W\d_]*$|^\d[\W\d_]*", "", re.sub(r"(?<=\d)T(?=\d)", "-", name.partition(".")[0]))


def is_activity(name: str) -> bool:
    return any(_ACTIVITIES.fullmatch(word) for word in words(re.sub(r"\d", " ", name)))


def may_be_class(name: str) -> bool:
    """Not a weekday, a place on the body, a word such as `session`, or a name with a date or a serial number in it."""
    own = words(re.sub(r"\d", " ", name))
    telling = [word for word in own if not _NO_CLASSES.fullmatch(word)]
    return bool(telling) and not _IDENTIFIER.search(name) and not (len(telling) < len(own) and set(telling) <= _SIDES)


def folder_labels(folders: Sequence[str | None]) -> list[str | None]:
    """walk_1 and walk_2 are one class, but activity1 and activity2 are two."""
    named = [folder and re.sub(r"\.zip$", "", folder, flags=re.IGNORECASE) for folder in folders]
    short = [folder and series(folder) for folder in named]
    is_series = len({class_key(name) for name in short if name and may_be_class(name)}) > 1
    return short if is_series or all(name and is_activity(name) for name in short) else named


def classes_in_names(levels: Sequence[Sequence[str | None]], known: set[str]) -> list[str | None]:
    """Each recording's label, from the first level of names that holds classes: its folders', and then its own.

    Only one domain's names are looked at, so that a target can never change its source's labels. They are classes if
    they tell its recordings apart, or name an everyday activity. If the domain has `known` classes from label columns
    or files, a name must be one of those.
    """
    labels: list[str | None] = [None] * len(levels[0])
    for level in levels:
        open_names = [None if label else name for label, name in zip(labels, level, strict=True)]
        keys = {class_key(name) for name in open_names if name and may_be_class(name)}
        taken = known | {class_key(label) for label in labels if label}
        if not keys & taken and (known or (len(keys) < 2 and not any(map(is_activity, keys)))):
            continue
        labels = [
            name if name and class_key(name) in keys else label for label, name in zip(labels, open_names, strict=True)
        ]
    return labels
