"""Distilling a model into one tiny network for one wearer (Hinton et al. 2015)."""
