"""The user's own word on what names mean: a pattern for them."""

import re
from pathlib import PurePath

from harda.data.reading.names import without_suffix
from harda.errors import HardaError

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
        wild = {"{domain}": "(?P<domain>[^/]+?)", "{label}": "(?P<label>[^/]+?)", "{number}": r"\d*", "?": "[^/]"}
        pieces = (
            wild.get(piece, "[^/]*?") if _FIELD.fullmatch(piece) else re.escape(piece)
            for piece in _FIELD.split(text.replace("\\", "/"))
        )
        self._regex, self._depth = re.compile("".join(pieces), re.IGNORECASE), text.replace("\\", "/").count("/") + 1

    def match(self, path: PurePath) -> dict[str, str] | None:
        """The fields in the end of a path, with or without its suffix."""
        end = "/".join(path.parts[-self._depth :])
        found = self._regex.fullmatch(without_suffix(end)) or self._regex.fullmatch(end)
        return found and found.groupdict()
