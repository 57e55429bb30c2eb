"""The classes of this package that a model file may hold."""

from oddsmith.classifiers.aode import AODE, ParentAverage
from oddsmith.classifiers.naive_bayes import ColumnStatistics, NaiveBayes
from oddsmith.classifiers.tan import TAN, ColumnTree

CLASSES = (AODE, TAN, ColumnStatistics, ColumnTree, NaiveBayes, ParentAverage)
