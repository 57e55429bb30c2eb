"""The classes of this package that a model file may hold."""

from oddsmith.networks.graph import Graph, Variable
from oddsmith.networks.model import Model
from oddsmith.networks.network import BayesianNetwork

CLASSES = (BayesianNetwork, Graph, Model, Variable)
