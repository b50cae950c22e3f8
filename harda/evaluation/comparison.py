"""Is a difference real? Ranks, wins and losses, and a paired test. One pair is one observation, whatever the seeds."""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

LEVEL = 0.05
_DECIMALS = 9  # so that rounding error breaks no tie


def compare(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """From the means over seeds, a row a method and a column a pair, to a row a method with the best rank first.

    Wins, ties, losses and the difference are the row's own, against `reference`. `p` is from Wilcoxon's two-sided
    signed-rank test, and `corrected_p` allows for the number of rows that were tested.
    """
    differences = (scores.drop(index=reference) - scores.loc[reference]).round(_DECIMALS)
    p = np.array([wilcoxon(row).pvalue if row.any() else 1.0 for row in differences.to_numpy()])
    against = {
        "difference": differences.mean(axis=1),
        "wins": (differences > 0).sum(axis=1),
        "ties": (differences == 0).sum(axis=1),
        "losses": (differences < 0).sum(axis=1),
        "p": p,
        "corrected_p": holm(p),
    }
    table = ranks(scores).mean(axis=1).to_frame("rank").join(pd.DataFrame(against))
    return table.astype(dict.fromkeys(("wins", "ties", "losses"), "Int64")).sort_values("rank", kind="stable")


def ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Within each pair, from 1 for the best. Rows that tie share the mean of their places."""
    return scores.round(_DECIMALS).rank(ascending=False)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's correction (1979): of m values, the smallest is multiplied by m, the next by m - 1, and so on."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]


def fewest_pairs(tests: int) -> int:
    """With fewer, not even a row that wins every pair passes the corrected test: its p is 2 / 2 ** pairs."""
    return int(np.log2(2 * tests / LEVEL)) + 1
