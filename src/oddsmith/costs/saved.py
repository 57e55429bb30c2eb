"""The classes of this package that a model file may hold."""

from oddsmith.costs.costs import Costs
from oddsmith.costs.table import CostTable

CLASSES = (Costs, CostTable)
