"""The classes of this package that a model file may hold."""

from oddsmith.distributions.categorical import Categorical, Counts
from oddsmith.distributions.location_scale import Gaussian, Laplace
from oddsmith.distributions.mixed import Mixed
from oddsmith.distributions.moments import Moments
from oddsmith.distributions.multivariate import Multivariate
from oddsmith.distributions.pairs import PairCounts
from oddsmith.distributions.poisson import Poisson
from oddsmith.distributions.product import Block, Product

CLASSES = (
    Block,
    Categorical,
    Counts,
    Gaussian,
    Laplace,
    Mixed,
    Moments,
    Multivariate,
    PairCounts,
    Poisson,
    Product,
)
