"""The method that `NaiveBayes` and `TAN` share for becoming a network."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddsmith.networks.network import BayesianNetwork


class ConvertsToNetwork:
    def to_network(self, target: str = "class") -> BayesianNetwork:
        """The fitted model as a `BayesianNetwork`, in which the class is the variable `target`.

        Every column must be categorical or binned.
        """
        from oddsmith.classifiers.to_network import to_network  # networks are slow to import

        return to_network(self, target)
