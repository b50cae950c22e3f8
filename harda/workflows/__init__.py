"""What each command does, as a function. They take paths and options, and import torch only once those are sound."""
