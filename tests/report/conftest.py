import numpy as np
import polars as pl
import pytest

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="session")
def awkward():
    """Text that HTML or matplotlib would act on, in names, levels and classes."""
    rng = np.random.default_rng(0)
    size, level = rng.normal(size=400), rng.integers(3, size=400)
    odds = np.exp(2 * size * (level - 1) + level - 1.5)
    return pl.DataFrame(
        {
            SCRIPT: size,
            "$x$": np.array(["$\\frac{$", "</svg><img src=x>", "_東京"])[level],
            "{{ 7 * 7 }}": np.where(rng.random(400) < odds / (1 + odds), "<b>$y$", "a & b"),
        }
    )
