"""The classes of this package that a model file may hold."""

from oddsmith.auto.classifier import AutoClassifier
from oddsmith.auto.grid import Grid
from oddsmith.auto.model import Member, PooledModel
from oddsmith.auto.quadratic import Quadratic
from oddsmith.auto.rules import Rules
from oddsmith.auto.tables import Tables

CLASSES = (AutoClassifier, Grid, Member, PooledModel, Quadratic, Rules, Tables)
