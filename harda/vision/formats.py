"""The files of the six image sets. Each reader gives uint8 images, (images, 3, 32, 32), or class numbers."""

import gzip
import io
import zlib

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from harda.errors import HardaError

try:
    from PIL import Image
except ImportError as error:
    raise HardaError("Images need Pillow. Install it in harda's folder: pip install '.[vision]'") from error

SIZE = 32
_MOST_IDX_BYTES = 2**28  # unpacked: five times MNIST's largest file
# What a damaged file makes these readers raise.
DAMAGE = (ValueError, KeyError, IndexError, OSError, EOFError, zlib.error, MatReadError)


def _framed(images: np.ndarray) -> np.ndarray:
    """MNIST-M has MNIST's digits at their own size on 32 x 32 pixels, so those of 28 x 28 are padded, not stretched."""
    margins = [((SIZE - side) // 2, (SIZE - side + 1) // 2) for side in images.shape[-2:]]
    return np.pad(images, [(0, 0)] * (images.ndim - 2) + margins, mode="edge")


def idx(content: bytes, zipped: bool) -> np.ndarray:
    """MNIST's images or labels."""
    content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MOST_IDX_BYTES) if zipped else content
    if content[:3] != b"\0\0\x08":
        raise ValueError("it is no idx file of bytes")
    shape = np.frombuffer(content, ">u4", content[3], 4)
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)
    return values if values.ndim == 1 else _framed(values[:, None].repeat(3, axis=1))


def png(content: bytes) -> np.ndarray:
    """One image of MNIST-M."""
    return _framed(np.asarray(Image.open(io.BytesIO(content), formats=["PNG"]).convert("RGB")).transpose(2, 0, 1))


def label_list(content: bytes) -> dict[str, int]:
    """MNIST-M's digit for each file name."""
    rows = (line.split() for line in content.decode("utf-8-sig").lower().splitlines() if line.strip())
    return {name: int(digit) for name, digit in rows}


def mat(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """SVHN or Syn Digits. In SVHN, the label 10 means 0."""
    stored = loadmat(io.BytesIO(content), variable_names=["X", "y"])
    labels = stored["y"].ravel().astype(int)
    return stored["X"].transpose(3, 2, 0, 1).astype(np.uint8, copy=False), np.where(labels == 10, 0, labels)


def cifar(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """A batch of CIFAR-10's binary release: a label byte, then three planes."""
    rows = np.frombuffer(content, np.uint8).reshape(-1, 1 + 3 * SIZE * SIZE)
    return rows[:, 1:].reshape(-1, 3, SIZE, SIZE), rows[:, 0]


def stl(content: bytes) -> np.ndarray:
    """STL-10's binary release: planes of 96 x 96 stored column by column, shrunk here by 3 x 3 means."""
    blocks = np.frombuffer(content, np.uint8).reshape(-1, 3, SIZE, 3, SIZE, 3)
    return ((blocks.sum(axis=(3, 5), dtype=np.uint16) + 4) // 9).astype(np.uint8).swapaxes(2, 3)
