"""Smoothing predictions over time with a hidden Markov model, whose transitions are counted on the source."""

import numpy as np


def come_in_bouts(labels: np.ndarray) -> bool:
    """Whether neighbours differ in their label under half as often as in a shuffled order."""
    shares = np.bincount(labels) / len(labels)
    return bool(np.mean(labels[1:] != labels[:-1]) < (1 - shares @ shares) / 2)


def count_transitions(labels: np.ndarray, follows: np.ndarray, classes: int) -> np.ndarray | None:
    """(classes, classes): the chance of the next window's class. None where no window follows another.

    Each class lasts as long as it does in the source, so short gestures stay short. What comes after it goes only by
    how often each class begins, since one person's order of activities says little of another's.
    """
    if not follows.any():
        return None
    begins = ~follows | (labels != np.roll(labels, 1))
    bouts = np.bincount(labels[begins], minlength=classes) + 1.0
    leave = bouts / (np.bincount(labels, minlength=classes) + 2.0)
    others = (1 - np.eye(classes)) * bouts
    return np.diag(1 - leave) + leave[:, None] * others / others.sum(axis=1, keepdims=True)


class Smoother:
    """`transitions` are for one stride of the source's windows, and these windows are `strides` of them apart.

    A window's evidence is its probabilities to this `power`, above a `floor`.
    """

    def __init__(self, transitions: np.ndarray, power: float, floor: float, strides: float = 1.0) -> None:
        self.power, self.floor = power, floor
        whole, part = divmod(strides, 1)
        partly = (1 - part) * np.eye(len(transitions)) + part * transitions
        self.transitions = np.linalg.matrix_power(transitions, int(whole)) @ partly
        self.shares = np.linalg.matrix_power(transitions, 2**16)[0]
        self._weight = min(strides, 1.0)  # windows that overlap more say less that is new

    def _evidence(self, probabilities: np.ndarray) -> np.ndarray:
        # The model has learned the classes' shares by half, and the chain must not count those again.
        evidence = ((probabilities**self.power + self.floor) / np.sqrt(self.shares)) ** self._weight
        return np.where(np.isfinite(evidence), evidence, 1.0)  # a window that the model failed on says nothing

    def step(self, belief: np.ndarray | None, probabilities: np.ndarray) -> np.ndarray:
        """The belief after one more window, from the past alone. It is None at the start, and after a gap."""
        return self._forward(belief, self._evidence(probabilities))

    def _forward(self, belief: np.ndarray | None, evidence: np.ndarray) -> np.ndarray:
        belief = (self.shares if belief is None else belief @ self.transitions) * evidence
        return belief / belief.sum()

    def smooth(self, probabilities: np.ndarray, follows: np.ndarray) -> np.ndarray:
        """Each window's probabilities given all the windows of its stretch, before it and after."""
        beliefs, evidence = np.empty(probabilities.shape), self._evidence(probabilities)
        for row in range(len(beliefs)):
            beliefs[row] = self._forward(beliefs[row - 1] if row and follows[row] else None, evidence[row])
        future = np.ones(len(self.shares))
        for row in range(len(beliefs) - 1, 0, -1):
            future = self.transitions @ (evidence[row] * future) if follows[row] else np.ones(len(future))
            future /= future.sum()
            beliefs[row - 1] *= future
        return beliefs / beliefs.sum(axis=1, keepdims=True)
