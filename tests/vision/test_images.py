import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

from harda import HardaError, load
from harda.data_prep import prepare
from harda.vision.augment import crop, flip

IMAGES = np.random.default_rng(0).integers(0, 256, (10, 3, 32, 32), np.uint8)


def read(domain, split="train"):
    dataset = prepare("images", ".", force=True)
    return np.asarray(dataset.windows(domain, split)), dataset.labels(domain, split).tolist()


def test_mnist_is_resized_and_repeated_to_three_channels():
    digits = np.zeros((2, 28, 28), np.uint8)
    digits[0, :14] = 200
    Path("t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(struct.pack(">4I", 2051, 2, 28, 28) + digits.tobytes()))
    with pytest.raises(HardaError, match="only one of"):
        read("mnist")
    Path("t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, 2) + bytes([7, 0]))
    images, labels = read("mnist", "test")
    assert labels == ["7", "0"]
    assert (images[0, :, :15] == 200).all()
    assert (images[0, :, 17:] == 0).all()


def test_mnist_m_takes_labels_by_file_name():
    Path("mnist_m_train").mkdir()
    for number in (0, 1):
        Image.fromarray(IMAGES[number].transpose(1, 2, 0)).save(f"mnist_m_train/{number:08}.png")
    Path("mnist_m_train_labels.txt").write_text("00000001.png 3\n00000000.png 8\n")
    images, labels = read("mnist-m")
    assert labels == ["3", "8"]
    assert np.array_equal(images, IMAGES[[1, 0]])


@pytest.mark.parametrize(("domain", "name", "zero"), [("svhn", "train", 10), ("syn-digits", "synth_train", 0)])
def test_mat_files_have_images_last(domain, name, zero):
    savemat(f"{name}_32x32.mat", {"X": IMAGES.transpose(2, 3, 1, 0), "y": np.array([zero, *range(1, 10)])[:, None]})
    images, labels = read(domain)
    assert labels == list("0123456789")
    assert np.array_equal(images, IMAGES)


def test_cifar_and_stl_share_nine_classes_and_adapt(harda):
    Path("data_batch_1.bin").write_bytes(b"".join(bytes([code]) + IMAGES[code].tobytes() for code in range(10)))
    large = IMAGES.repeat(3, axis=2).repeat(3, axis=3)
    Path("train_X.bin").write_bytes(large.transpose(0, 1, 3, 2).tobytes())
    Path("train_y.bin").write_bytes(bytes(range(1, 11)))
    images, labels = read("cifar")
    assert labels == ["airplane", "automobile", "bird", "cat", "deer", "dog", "horse", "ship", "truck"]
    assert np.array_equal(images, np.delete(IMAGES, 6, axis=0))
    images, labels = read("stl")
    assert labels == ["airplane", "bird", "automobile", "cat", "deer", "dog", "horse", "ship", "truck"]
    assert np.array_equal(images, np.delete(IMAGES, 7, axis=0))

    assert "For images use" in harda("adapt --source stl --target cifar --backbone cnn --out wrong", fails=True).err
    harda("adapt --source stl --target cifar --backbone large --steps 1 --batch-size 2")
    assert load("runs/stl-to-cifar").predict_proba(IMAGES).shape == (10, 9)
    Path("data_batch_1.bin").write_bytes(bytes(5000))
    with pytest.raises(HardaError, match=r"data_batch_1\.bin .* cut off"):
        read("cifar")


def test_crop_moves_by_up_to_two_pixels_and_flip_mirrors_half():
    images, rng = torch.zeros(400, 1, 32, 32), np.random.default_rng(0)
    images[:, 0, 10, 5] = 1
    places = {tuple(place) for place in crop(images, rng).nonzero()[:, 2:].tolist()}
    assert places == {(row, column) for row in range(8, 13) for column in range(3, 8)}
    flipped = flip(images, rng)
    assert (flipped[:, 0, 10, 5] + flipped[:, 0, 10, 26] == 1).all()
    assert flipped[:, 0, 10, 26].mean() == pytest.approx(0.5, abs=0.1)


def test_the_real_digits(real_data):
    dataset = prepare("images", real_data / "digits.zip")
    assert dataset.counts().sum().tolist() == [12_000, 2_000, 5_000, 1_500]
    assert dataset.info.protocol is None
