"""The classes of this package that a model file may hold."""

from oddsmith.trees.classifier import TreeClassifier
from oddsmith.trees.regressor import TreeRegressor
from oddsmith.trees.tree import Planes, Tree

CLASSES = (Planes, Tree, TreeClassifier, TreeRegressor)
