"""The classes of this package that a model file may hold."""

from oddsmith.theory.curve import LearningCurve

CLASSES = (LearningCurve,)
