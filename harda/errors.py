"""The one exception for a mistake that the user can mend, and warnings."""

import warnings
from collections.abc import Sequence


class HardaError(ValueError):
    """Bad input. The message names the file, the cause and the remedy; the command prints it without a traceback.

    Examples
    --------
    >>> try:
    ...     harda.load("no-such-run")
    ... except harda.HardaError as error:
    ...     print(error)
    """


class LacksChannels(HardaError):
    """A recording does not have these `channels`, which were asked for."""

    def __init__(self, message: str, channels: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.channels = channels


class Message(str):
    """A sentence that warns the user. Programs tell warnings apart by its `kind`, since the wording may change."""

    kind: str

    def __new__(cls, text: str, kind: str = "") -> "Message":
        message = super().__new__(cls, text)
        message.kind = kind
        return message


class HardaWarning(UserWarning):
    """A Python warning of harda's. Its `kind` is that of its message, such as "axes" or "unit".

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=harda.HardaWarning):
    ...     model.predict(X_new)
    """

    @property
    def kind(self) -> str:
        return self.args[0].kind


def warn(message: Message) -> None:
    warnings.warn(HardaWarning(message), stacklevel=3)
