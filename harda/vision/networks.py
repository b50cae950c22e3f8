"""The two sizes of image network."""

from harda.networks.convnet import ConvNet


class Small(ConvNet):
    """The small nine-layer network of Shu et al. 2018, for digits."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (64, 64, 64), pool=(2, 2))


class Large(ConvNet):
    """The large nine-layer network of Shu et al. 2018, for CIFAR-10 and STL-10."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (96, 192, 192), pool=(2, 2))
