import pyarrow
import pytest

from harda.data.threads import in_threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(pyarrow, "cpu_count", lambda: 2)


def test_results_keep_their_order_and_few_items_are_read_ahead():
    items = iter(range(100))
    results = in_threads(lambda item: -item, items)
    assert [next(results), next(results)] == [0, -1]
    assert next(items) == 4
    assert list(results)[:4] == [-2, -3, -5, -6]


def test_an_error_comes_in_its_place():
    results = in_threads(lambda item: 1 / item, [2, 0, 1])
    assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
