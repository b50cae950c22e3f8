"""What a file is, by its first bytes and whatever its name."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from harda.data.archive import File

_HEAD_BYTES = 2**12


class Kind(Enum):
    """What harda has a decoder for, beside text."""

    AXIVITY = auto()
    GENEACTIV = auto()
    ACTIGRAPH = auto()
    EDGE_IMPULSE = auto()
    PARQUET = auto()
    WORKBOOK = auto()


@dataclass(frozen=True)
class Unread:
    """A kind of file that may hold recordings, and that harda does not read."""

    name: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.name}, which harda does not read: {self.remedy}"


def _through(call: str) -> str:
    return f"load it with {call}, and save the samples as CSV"


_NUMPY = Unread("a NumPy file", "save its rows as CSV with numpy.savetxt, or give windows to `harda prepare arrays`")
_ARCHIVE = Unread("an archive other than a zip", "unpack it, and pass its folder")
_ZIP = re.compile(rb"PK\x03\x04")
_BY_FIRST_BYTES: dict[bytes, Kind | Unread] = {
    rb"MD.{0,62}\0": Kind.AXIVITY,
    rb"Device Identity\r?\n.*GENEA": Kind.GENEACTIV,
    rb'(\xef\xbb\xbf)?\s*\{(?=.*"payload"\s*:).*"(protected|interval_ms)"\s*:': Kind.EDGE_IMPULSE,
    rb"PAR1": Kind.PARQUET,
    rb"\xd0\xcf\x11\xe0": Kind.WORKBOOK,
    rb"MATLAB \d\.\d MAT-file": Unread("a MATLAB file", "save it as CSV in MATLAB, with writetimetable or writematrix"),
    rb"XDF:": Unread("an XDF file of Lab Streaming Layer", _through("pyxdf.load_xdf")),
    rb"\x89HDF\r\n": Unread("an HDF5 file", _through("h5py or pandas.read_hdf")),
    rb"\x93NUMPY": _NUMPY,
    rb"\x80[\x02-\x05]": Unread("a Python pickle", _through("pandas.read_pickle if you trust its maker")),
    rb"ARROW1\0": Unread("a Feather file", _through("pandas.read_feather")),
    rb"SQLite format 3\0": Unread("an SQLite database", "export its table with sqlite3 -csv -header"),
    rb"[\x0c\x0e].{7}\.FIT": Unread("a FIT file", "convert it with the FitCSVTool of Garmin's FIT SDK"),
    rb"#ROSBAG V": Unread("a ROS bag", "export its topic with rostopic echo -p -b"),
    rb"\x89MCAP": Unread("an MCAP file", _through("the package mcap")),
    rb"(0 {7}|\xffBIOSEMI).{160}\d\d\.\d\d\.\d\d": Unread("an EDF or BDF file", _through("pyedflib")),
    rb"RD[XA]\d\n|X\n\0\0\0[\2\3]": Unread("an R data file", "load it in R, and save it with write.csv"),
    rb"[\xa3\xbf].?.protected": Unread("Edge Impulse's CBOR", "export the data from Edge Impulse as JSON or CSV"),
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": _ARCHIVE,
}
_BY_ZIP_MEMBER: dict[str, Kind | Unread] = {
    r"log\.bin": Kind.ACTIGRAPH,
    r"activity\.bin": Unread("a .gt3x of ActiGraph's firmware 2.5 or older", "export its raw CSV from ActiLife"),
    r"xl/workbook\.\w+|content\.xml": Kind.WORKBOOK,
    r".*\.npy": _NUMPY,
    r".*/data\.pkl": Unread("a PyTorch file", _through("torch.load")),
}


def kind_of(file: File) -> Kind | Unread | None:
    """None for text, and for what has no mark that harda knows."""
    head = file.head(_HEAD_BYTES)
    if not _ZIP.match(head):
        return next((kind for mark, kind in _BY_FIRST_BYTES.items() if re.match(mark, head, re.DOTALL)), None)
    names = file.zip().namelist()
    kinds = (kind for mark, kind in _BY_ZIP_MEMBER.items() if any(re.fullmatch(mark, name) for name in names))
    return next(kinds, Unread("a zip inside another or under another suffix", _ARCHIVE.remedy))
