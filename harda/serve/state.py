"""`--state`: a file for each wearer, with what has been learned of them. `live_state` gives its layout."""

from collections.abc import Iterator
from pathlib import Path

from harda.errors import HardaError
from harda.files import remove_abandoned, write_whole
from harda.inference.live_state import facts_of
from harda.serve.limits import file_name

_SUFFIX = ".wearer"


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stored(self) -> Iterator[tuple[Path, str, bytes]]:
        """Each wearer's file, name and what was learned."""
        for path in sorted(self.folder.glob(f"*{_SUFFIX}")):
            try:
                name = facts_of(content := path.read_bytes())["name"]
            except HardaError as error:
                raise unusable(path, error) from error
            if path != self._path(name):  # or deleting its wearer would leave it behind
                raise HardaError(
                    f"{path} has been renamed or copied. Call it {self._path(name).name}, or move it away."
                )
            yield path, name, content

    def save(self, name: str, content: bytes) -> None:
        """When this returns, it is on the disk."""
        write_whole(self._path(name), content)

    def erase(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)
        remove_abandoned(self._path(name))

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_name(name)}{_SUFFIX}"


def unusable(path: Path, error: HardaError) -> HardaError:
    return HardaError(f"{path} cannot be used. {error} Move it away, or choose another --state.")
