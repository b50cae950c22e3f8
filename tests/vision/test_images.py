import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

from harda import Adapter, HardaError, load
from harda.data_prep import prepare
from harda.vision.augment import crop, flip, random_convolution

IMAGES = np.random.default_rng(0).integers(0, 256, (10, 3, 32, 32), np.uint8)


def read(domain, split="train"):
    dataset = prepare("images", ".", force=True)
    return np.asarray(dataset.windows(domain, split)), dataset.labels(domain, split).tolist()


def test_mnist_is_padded_and_repeated_to_three_channels():
    digits = np.zeros((2, 28, 28), np.uint8)
    digits[0, 4:24, 4:24] = 200
    Path("t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(struct.pack(">4I", 2051, 2, 28, 28) + digits.tobytes()))
    with pytest.raises(HardaError, match="only one of"):
        read("mnist")
    Path("t10k-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, 2) + bytes([7, 0]))
    images, labels = read("mnist", "test")
    assert labels == ["7", "0"]
    assert (images[0, :, 6:26, 6:26] == 200).all()
    assert images.sum() == 3 * 20 * 20 * 200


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


@pytest.mark.parametrize(("recipe", "backbone"), [("paper", "small"), ("auto", "lenet")])
def test_an_images_brightness_and_contrast_change_no_prediction(recipe, backbone):
    model = Adapter(backbone=backbone, recipe=recipe, modality="image", steps=2, batch_size=4)
    model.fit(IMAGES, np.arange(10) % 2)
    paler = IMAGES * np.array([0.2, 0.5, 0.3])[:, None, None] + 120
    np.testing.assert_allclose(model.embed(paler), model.embed(IMAGES), atol=1e-4)


def test_a_random_convolution_changes_colours_and_keeps_places():
    images = torch.zeros(400, 3, 8, 8)
    images[:, :, 4, 4] = 1
    changed = random_convolution(images, np.random.default_rng(0))
    assert changed[:, :, 3:6, 3:6].abs().sum() == pytest.approx(changed.abs().sum())
    assert (changed[:, :, 4, 4] < 0).float().mean() == pytest.approx(0.75 / 2, abs=0.05)
    assert (changed[:, 0, 4, 4] == changed[:, 1, 4, 4]).float().mean() == pytest.approx(0.25, abs=0.07)


def test_the_real_digits(real_data):
    dataset = prepare("images", real_data / "digits.zip")
    assert dataset.counts().sum().tolist() == [12_000, 2_000, 5_000, 1_500]
    assert dataset.info.protocol is None
