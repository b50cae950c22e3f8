"""`prepare images`: whichever of MNIST, MNIST-M, SVHN, Syn Digits, CIFAR-10 and STL-10 lie under one path.

It needs the `vision` extra, and any archives inside the path must be unpacked. Only MNIST and MNIST-M were tried on
real files. These are the domains and their files:

- `mnist`: `train-images-idx3-ubyte`, `train-labels-idx1-ubyte`, and the two `t10k` files, with or without `.gz`.
- `mnist-m`: `mnist_m_train/*.png` and `mnist_m_train_labels.txt`, and the same for `test`.
- `svhn`: `train_32x32.mat` and `test_32x32.mat`.
- `syn-digits`: `synth_train_32x32.mat` and `synth_test_32x32.mat`.
- `cifar`: `data_batch_N.bin` and `test_batch.bin`. Its class frog is dropped, since STL lacks it.
- `stl`: `train_X.bin` and `train_y.bin`, and the same for `test`. Its class monkey is dropped.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.recording import Part, Recording, Split
from harda.data.writing import Prepared
from harda.errors import HardaError
from harda.vision import formats

DIGITS = tuple("0123456789")
OBJECTS = ("airplane", "automobile", "bird", "cat", "deer", "dog", "horse", "ship", "truck")
# From each set's own codes to the shared classes. CIFAR's frog and STL's monkey are dropped.
_SHARED = {"cifar": (0, 1, 2, 3, 4, 5, -1, 6, 7, 8), "stl": (0, 2, 1, 3, 4, 5, 6, -1, 7, 8)}
_PUBLISHED_SIZES = {  # train and test
    "mnist": (60_000, 10_000),
    "mnist-m": (59_001, 9_001),
    "svhn": (73_257, 26_032),
    "syn-digits": (479_400, 9_553),
    "cifar": (45_000, 9_000),
    "stl": (4_500, 7_200),
}
_IMAGES_A_PART = 10_000

Labelled = Iterator[tuple[str, str, np.ndarray, np.ndarray]]  # domain, the files' word for the split, images, codes


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Pass a folder or an archive that holds the unpacked image sets: harda prepare images FOLDER")
    prepared = Prepared(dataset_preset("images"))
    prepared.parts = _parts(path, prepared)
    return prepared


def _parts(path: Path, prepared: Prepared) -> Iterator[Part]:
    counts: Counter[tuple[str, str]] = Counter()
    for domain, word, images, codes in (
        found for load in (_mnist, _mnist_m, _mat, _cifar, _stl) for found in load(path)
    ):
        split: Split = "test" if word.lower() in ("test", "t10k", "test_batch") else "train"
        if images.shape != (len(codes), 3, formats.SIZE, formats.SIZE):
            raise HardaError(f"{path}: {domain} has {split} images of shape {images.shape} but {len(codes)} labels.")
        if len(unknown := np.setdiff1d(codes, range(10))):
            raise HardaError(f"{path}: {domain} has the unknown label code {unknown[0]}. Download it again.")
        labels = np.array(_SHARED.get(domain, range(10)))[codes]
        counts[domain, split] += int((labels >= 0).sum())
        for first in range(0, len(images), _IMAGES_A_PART):
            rows, classes = slice(first, first + _IMAGES_A_PART), OBJECTS if domain in _SHARED else DIGITS
            yield Part(
                Recording.from_windows(f"{domain}-{word}-{first}", images[rows], labels[rows], classes), domain, split
            )
    if not counts:
        raise HardaError(
            f"{path} holds none of the image sets. The reference lists their files; unpack inner archives."
        )
    if all((counts[domain, "train"], counts[domain, "test"]) == _PUBLISHED_SIZES[domain] for domain, _ in list(counts)):
        prepared.protocol = "images"


def _decoded(member: Member, decode: Callable[..., Any], *arguments: object) -> Any:
    content = member.read()
    try:
        return decode(content, *arguments)
    except formats.DAMAGE as error:
        raise HardaError(f"{member} is cut off or damaged ({error}). Download it again.") from error


def _paired(path: Path, domain: str, halves: dict[tuple[str, bool], np.ndarray]) -> Labelled:
    """Join each split's images (True) with its labels (False), which come in two files."""
    for word in sorted({word for word, _ in halves}):
        if (word, True) not in halves or (word, False) not in halves:
            raise HardaError(
                f"{path} has only one of the {word} images and the {word} labels of {domain}. Add the other."
            )
        yield domain, word, halves[word, True], halves[word, False]


def _mnist(path: Path) -> Labelled:
    halves = {}
    for member in members(path, r"(train|t10k)-(images|labels)[-.]idx[13]-ubyte(\.gz)?"):
        word, kind, zipped = member.match.groups()
        halves[word.lower(), kind.lower() == "images"] = _decoded(member, formats.idx, bool(zipped))
    return _paired(path, "mnist", halves)


def _mnist_m(path: Path) -> Labelled:
    images, lists = {}, {}
    for member in members(path, r"mnist_m_(train|test)(?:/(\d+\.png)|_labels\.txt)"):
        word = member.match[1].lower()
        if member.match[2]:
            images[word, member.match[2].lower()] = _decoded(member, formats.png)
        else:
            lists[word] = _decoded(member, formats.label_list)
    for word in sorted({word for word, _ in images} | lists.keys()):
        if not lists.get(word):
            raise HardaError(f"{path} has MNIST-M's {word} images but no labels in mnist_m_{word}_labels.txt.")
        for name in sorted(name for name in lists[word] if (word, name) not in images)[:1]:
            raise HardaError(f"{path} lacks mnist_m_{word}/{name}, which its label file lists. Download it again.")
        yield "mnist-m", word, np.stack([images[word, name] for name in lists[word]]), np.array([*lists[word].values()])


def _mat(path: Path) -> Labelled:
    for member in members(path, r"(synth_)?(train|test)_32x32\.mat"):
        images, codes = _decoded(member, formats.mat)
        yield "syn-digits" if member.match[1] else "svhn", member.match[2], images, codes


def _cifar(path: Path) -> Labelled:
    for member in members(path, r"(data_batch_\d|test_batch)\.bin"):
        images, codes = _decoded(member, formats.cifar)
        yield "cifar", member.match[1], images, codes


def _stl(path: Path) -> Labelled:
    halves = {}
    for member in members(path, r"(train|test)_([xy])\.bin"):
        is_images = member.match[2].lower() == "x"
        values = _decoded(member, formats.stl) if is_images else np.frombuffer(member.read(), np.uint8).astype(int) - 1
        halves[member.match[1].lower(), is_images] = values
    return _paired(path, "stl", halves)
