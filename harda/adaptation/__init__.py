"""Adaptation as a list of steps. Each takes a whole model and a target, and gives new ones."""

from harda.adaptation.step import STEPS, Context, Outcome, Step, adapt, find_step
from harda.training.domains import Target

__all__ = ["STEPS", "Context", "Outcome", "Step", "Target", "adapt", "find_step"]
