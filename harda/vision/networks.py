"""The two sizes of image network."""

from harda.networks.convnet import ConvNet


class Small(ConvNet):
    """For digits."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (64, 64, 64), pool=(2, 2))


class Large(ConvNet):
    """For CIFAR-10 and STL-10."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (96, 192, 192), pool=(2, 2))
