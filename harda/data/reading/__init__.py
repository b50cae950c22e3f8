"""Users' own files to a `Recording`, in three steps that can each be tested alone.

1. `tables/`: bytes to a table of cells. It knows file formats, and nothing of sensors.
2. `claims/`: a table's first rows to claims, such as "column 5 is the gyroscope's x, in deg/s, as the header says".
3. `checks/`: claims against the whole signal. Gravity is 1 g, a stream has one clock, labels lie on their recording.

`layout` finds the files of a recording, `sensor_file` takes one file through the steps, and `reader` joins the results.
`study` settles a folder as a whole: `shapes` its columns, and `sorting` its domains and classes, with `naming`.
`study_text` writes those decisions for the user to correct, and `ledger` accounts for what became of each file.
"""

from harda.data.reading.options import ReadOptions
from harda.data.reading.reader import read_recording

__all__ = ["ReadOptions", "read_recording"]
