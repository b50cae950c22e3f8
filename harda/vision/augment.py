"""Random views of a batch of images, (batch, channels, height, width)."""

import numpy as np
import torch
from torch import Tensor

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
