"""The classes of this package that a model file may hold."""

from oddsmith.mixtures.by_class import ClassMixtures
from oddsmith.mixtures.by_column import ColumnMixtures
from oddsmith.mixtures.components import Components
from oddsmith.mixtures.mixture import Mixture

CLASSES = (ClassMixtures, ColumnMixtures, Components, Mixture)
