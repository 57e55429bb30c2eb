"""The classes of this package that a model file may hold."""

from oddsmith.mixtures.components import Components
from oddsmith.mixtures.mixture import Mixture

CLASSES = (Components, Mixture)
