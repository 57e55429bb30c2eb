"""The classes of this package that a model file may hold."""

from oddsmith.theory.boxes import BoxVersionSpace

CLASSES = (BoxVersionSpace,)
