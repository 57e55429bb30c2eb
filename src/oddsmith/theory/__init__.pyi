from .curve import learning_curve as learning_curve
from .holdout import error_bound as error_bound
from .holdout import mean_bound as mean_bound
