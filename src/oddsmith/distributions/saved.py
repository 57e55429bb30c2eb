"""The classes of this package that a model file may hold."""

from oddsmith.distributions.categorical import Categorical, Counts
from oddsmith.distributions.location_scale import Gaussian, Laplace
from oddsmith.distributions.moments import Moments
from oddsmith.distributions.pairs import PairCounts

CLASSES = (Categorical, Counts, Gaussian, Laplace, Moments, PairCounts)
