import pytest

from oddsmith.trees import growth


@pytest.fixture
def grown(monkeypatch):
    """Collects each tree as it was grown, before pruning and collapsing."""
    found, grow = [], growth.grow

    def keep(*arguments):
        found.append(grow(*arguments))
        return found[-1]

    monkeypatch.setattr(growth, "grow", keep)
    return found
