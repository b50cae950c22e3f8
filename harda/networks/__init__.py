"""Backbones (input to embedding), the network around them, and the discriminator."""

from harda.registry import find

# A backbone is an nn.Module built from one input's shape, such as (channels, time), and any arguments that a recipe
# gives it. It maps a batch of inputs to (batch, features). Its class may declare:
#   batch_size, learning_rate   the defaults for it
#   fewest_steps                the shortest default run, if it learns slowly
#   rate_factors                for some of its weights, by name, a factor of the learning rate
#   side_by_side = True         it is too small to keep several cores busy, and draws nothing from torch's generator
#   stays_float32 = True        it is so small that casts to bfloat16 would cost more than they save
BACKBONES = {
    "cnn": "harda.networks.cnn:CNN",
    "dense": "harda.networks.dense:Dense",
    "tiny": "harda.networks.tiny:Tiny",
    "time-frequency": "harda.networks.time_frequency:TimeFrequency",
    "deepconvlstm": "harda.networks.deepconvlstm:DeepConvLSTM",
    "wifi-small": "harda.networks.convnet:WiFiNet",
    "lenet": "harda.vision.networks:LeNet",
    "small": "harda.vision.networks:Small",
    "large": "harda.vision.networks:Large",
}


def find_backbone(name: str) -> type:
    return find("backbone", name, BACKBONES)
