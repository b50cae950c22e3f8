import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harda.days.spans import NO_DATA, NOT_WORN, Spans

by_second = st.lists(st.sampled_from([NO_DATA, NOT_WORN, 0, 1]), min_size=12, max_size=12).map(np.array)
SECONDS = np.arange(12.0)


def spans_of(states):
    rows = np.flatnonzero(states != NO_DATA)
    return Spans.of(SECONDS[rows], SECONDS[rows] + 1, states[rows])


@settings(derandomize=True, database=None)
@given(by_second, by_second)
def test_spans_agree_with_a_state_for_each_second(first, second):
    ours, theirs = spans_of(first), spans_of(second)
    assert (Spans.layered([ours, theirs]).at(SECONDS) == np.where(first == NO_DATA, second, first)).all()
    assert (ours.during(theirs).at(SECONDS + 0.5) == np.where(second == NO_DATA, NO_DATA, first)).all()
    if len(ours.states):
        starts, ends, halves = np.array([0.0, 6]), np.array([6.0, 12]), (first == 0).reshape(2, 6)
        assert ours.seconds(0, starts, ends).tolist() == halves.sum(axis=1).tolist()
        assert ours.bouts(0, starts, ends).tolist() == (np.diff(1 * halves, prepend=0) == 1).sum(axis=1).tolist()
