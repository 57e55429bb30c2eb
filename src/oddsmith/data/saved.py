"""The classes of this package that a model file may hold."""

from oddsmith.data import missingness
from oddsmith.data.binning import Bins
from oddsmith.data.schema import Column, Schema

CLASSES = (Bins, Column, Schema, *missingness.SAVED)
