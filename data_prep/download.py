"""Fetching a public data set into the user's cache."""

from pathlib import Path

import pooch

from harda.errors import HardaError


def download(name: str, url: str, sha256: str) -> Path:
    """The cached copy of `url`, fetched first if it is missing or has another hash. HARDA_CACHE moves the cache."""
    cache = pooch.create(pooch.os_cache("harda"), "", env="HARDA_CACHE").abspath
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=f"{name}.zip", path=cache))
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "its SHA-256 hash is not the published one"
        raise HardaError(
            f"Could not download {url}: {cause}.\nFetch it yourself and pass the copy: harda prepare {name} FILE.zip"
        ) from error
