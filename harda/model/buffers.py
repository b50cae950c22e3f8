"""A part of a model that has nothing to train."""

from typing import Any, Self

import torch
from torch import nn


class Buffers(nn.Module):
    """It is only tensors: those that its class annotates. They may be given as arrays or numbers."""

    def __init__(self, **buffers: Any) -> None:
        super().__init__()
        for name in type(self).__annotations__:
            tensor = torch.as_tensor(buffers[name])
            self.register_buffer(name, (tensor.float() if tensor.is_floating_point() else tensor).contiguous())

    def replace(self, **buffers: Any) -> Self:
        return type(self)(**self.state_dict() | buffers)
