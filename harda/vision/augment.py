"""Random views of a batch of images, (batch, channels, height, width)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harda.augment import drawn


def crop(images: Tensor, rng: np.random.Generator, pixels: int = 2) -> Tensor:
    """Move each image by up to `pixels` each way, repeating its edge."""
    for axis in (2, 3):
        size = images.shape[axis]
        places = np.clip(np.arange(size) + rng.integers(-pixels, pixels + 1, (len(images), 1)), 0, size - 1)
        index = drawn(places, images).long().unsqueeze(1).unsqueeze(5 - axis)
        images = images.gather(axis, index.expand_as(images))
    return images


def flip(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Mirror half of the images from left to right."""
    return torch.where(drawn(rng.random((len(images), 1, 1, 1)), images) < 0.5, images.flip(3), images)


def random_convolution(images: Tensor, rng: np.random.Generator, share: float = 0.75) -> Tensor:
    """Pass this share of the images through a random 3 x 3 filter each, which keeps shapes but not colours.

    This is RandConv (Xu et al. 2021).
    """
    count, channels = images.shape[:2]
    filters = drawn(rng.normal(0, (9 * channels) ** -0.5, (count * channels, channels, 3, 3)), images)
    planes = functional.pad(images, (1, 1, 1, 1), mode="replicate").flatten(0, 1).contiguous()
    filtered = functional.conv2d(planes, filters, groups=count).view_as(images)
    return torch.where(drawn(rng.random((count, 1, 1, 1)), images) < share, filtered, images)
