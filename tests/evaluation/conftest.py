import pytest

from harda.report import charts


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing them takes longer than the rest of a small benchmark."""
    monkeypatch.setattr(charts, "dots", lambda *given: {})
