"""What several methods measure between features."""

from torch import Tensor


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """From each row of `first` to each row of `second`. Unlike `torch.cdist`, it has a gradient at distance zero."""
    lengths = first.square().sum(dim=1)[:, None] + second.square().sum(dim=1)
    return (lengths - 2 * first @ second.T).clamp_min(0)


def same_class(labels: Tensor) -> Tensor:
    """From one-hot or smoothed labels, (batch, classes), to whether two rows are of one class, (batch, batch)."""
    classes = labels.argmax(dim=1)
    return classes[:, None] == classes
