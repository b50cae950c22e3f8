"""The one exception for a mistake that the user can mend."""


class HardaError(ValueError):
    """Bad input. The message names the file, the cause and the remedy; the command prints it without a traceback."""
