"""Users' own files to a `Recording`: one general table reader, WiFi captures, label files, and one steady clock."""

from harda.data.reading.options import ReadOptions
from harda.data.reading.reader import read_recording

__all__ = ["ReadOptions", "read_recording"]
