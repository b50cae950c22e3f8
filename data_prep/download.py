"""Fetching a public data set into the user's cache."""

from pathlib import Path

import pooch
import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn, TransferSpeedColumn

from harda.errors import HardaError

TIMEOUT_SECONDS = 30  # with no answer, or no more bytes
RETRIES = 2
_BYTES_A_CHUNK = 2**16
_BYTES_A_LINE = 25_000_000  # of progress, in a log


def download(name: str, url: str, sha256: str) -> Path:
    """The cached copy of `url`, fetched first if it is missing or has another hash. HARDA_CACHE moves the cache."""
    file = f"{name}.zip"
    cache = pooch.create(
        pooch.os_cache("harda"),
        "",
        env="HARDA_CACHE",
        registry={file: f"sha256:{sha256}"},
        urls={file: url},
        retry_if_failed=RETRIES,
    )
    try:
        return Path(cache.fetch(file, downloader=_fetch))
    except (OSError, ValueError, _Refused) as error:
        raise HardaError(
            f"Could not download {url}: {_cause(error, cache.abspath)}.\n"
            f"Fetch it yourself and pass the copy: harda prepare {name} FILE.zip"
        ) from error


class _Refused(Exception):
    """An answer that another try would not change. Pooch tries again only after errors that it knows."""


def _fetch(url: str, path: str, cache: object) -> None:
    """One try, with its progress on standard error."""
    console = Console(stderr=True, highlight=False, markup=False)
    columns = TextColumn("Downloading"), BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code in (401, 403, 404, 410):
            raise _Refused(f"the server answered HTTP {response.status_code}")
        response.raise_for_status()
        with Progress(*columns, console=console, redirect_stdout=False) as bar, Path(path).open("wb") as file:
            task = bar.add_task("", total=int(response.headers.get("content-length", 0)) or None)
            for chunk in response.iter_content(_BYTES_A_CHUNK):
                bar.advance(task, file.write(chunk))
                if not console.is_terminal and file.tell() % _BYTES_A_LINE < len(chunk):
                    console.print(bar)


def _cause(error: Exception, cache: Path) -> str:
    tries = f"in {RETRIES + 1} tries"
    if isinstance(error, _Refused):
        return str(error)
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"{tries} the server answered HTTP {error.response.status_code}"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"{tries} it timed out, after {TIMEOUT_SECONDS:g} s of silence"
    if isinstance(error, requests.RequestException):
        return f"{tries} the connection failed or broke off ({type(error).__name__})"
    if isinstance(error, OSError):
        return f"it cannot be kept in {cache} ({error.strerror or 'no permission'}); HARDA_CACHE names another folder"
    return f"{tries} its SHA-256 hash was not the published one"
