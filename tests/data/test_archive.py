import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from harda import HardaError
from harda.data.archive import File, members


def read_all(path):
    return [member.read() for member in members(Path(path), r"a\.txt")]


def test_a_changed_byte_in_a_tar_archive_is_found():
    entry = tarfile.TarInfo("a.txt")
    entry.size = 8
    with tarfile.open("set.tar.gz", "w:gz", compresslevel=0) as tar:
        tar.addfile(entry, io.BytesIO(b"1.5 2.5\n"))
    assert read_all("set.tar.gz") == [b"1.5 2.5\n"]
    Path("set.tar.gz").write_bytes(Path("set.tar.gz").read_bytes().replace(b"2.5", b"3.5"))
    with pytest.raises(HardaError, match="damaged"):
        read_all("set.tar.gz")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("file_size", 3 << 30, "limit of 2 GiB"), ("flag_bits", 1, "password"), ("compress_type", 9, "Unpack")],
)
def test_a_zip_that_cannot_be_read_says_why(field, value, message):
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr("a.txt", "1 2")
        setattr(archive.getinfo("a.txt"), field, value)
    with pytest.raises(HardaError, match=message):
        read_all("set.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zips_names_with_no_flag_keep_their_letters(encoding):
    written = "vélo".encode(encoding)
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr(f"{'_' * len(written)}.txt", "1 2")
    Path("set.zip").write_bytes(Path("set.zip").read_bytes().replace(b"_" * len(written), written))
    (file,) = File(Path("set.zip")).children()
    assert (file.stem, file.head(9)) == ("vélo", b"1 2")
