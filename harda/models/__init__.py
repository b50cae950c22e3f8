"""Backbones (input to embedding), the network around them, the ensemble and the discriminator."""

from harda.registry import find

# A backbone is an nn.Module built from one input's shape, such as (channels, time), that maps a batch of inputs to
# (batch, features). It may set `batch_size` and `learning_rate`, which are then the defaults for it.
BACKBONES = {
    "cnn": "harda.models.cnn:CNN",
    "deepconvlstm": "harda.models.deepconvlstm:DeepConvLSTM",
    "wifi-small": "harda.models.convnet:WiFiNet",
    "small": "harda.vision.networks:Small",
    "large": "harda.vision.networks:Large",
}


def find_backbone(name: str) -> type:
    return find("backbone", name, BACKBONES)
