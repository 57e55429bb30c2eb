"""The classes of this package that a model file may hold."""

from oddsmith.classifiers import nbtree
from oddsmith.classifiers.aode import AODE, ParentAverage
from oddsmith.classifiers.average import ModelAverage
from oddsmith.classifiers.density import DensityClassifier
from oddsmith.classifiers.naive_bayes import ColumnStatistics, NaiveBayes
from oddsmith.classifiers.subclass import SubclassNaiveBayes
from oddsmith.classifiers.tan import TAN, ColumnTree

CLASSES = (
    AODE,
    TAN,
    ColumnStatistics,
    ColumnTree,
    DensityClassifier,
    ModelAverage,
    NaiveBayes,
    ParentAverage,
    SubclassNaiveBayes,
    *nbtree.SAVED,
)
