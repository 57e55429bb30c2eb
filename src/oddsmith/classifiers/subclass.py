"""Naive Bayes over clusters within each class."""

from typing import Any

from oddsmith.classifiers.class_mixtures import MixtureClassifier


class SubclassNaiveBayes(MixtureClassifier):
    """Cluster each class, fit naive Bayes to the clusters, and sum each class's clusters.

    Columns need then be independent only within a subclass, which lets it learn such things as XOR.

    Parameters
    ----------
    n_components : int or "auto"
        Subclasses in each class. "auto" chooses up to 8 for each, by BIC.
    shrinkage, alpha, class_prior, max_iter, tol, categorical, random_state, n_jobs
        As in `DensityClassifier`.

    Attributes
    ----------
    classes_, converged_, n_iter_
    n_components_ : array
        The subclasses of each class.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        shrinkage: float = 5.0,
        alpha: float = 1.0,
        class_prior: Any = None,
        max_iter: int = 200,
        tol: float = 1e-3,
        categorical: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.alpha = alpha
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.tol = tol
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _shape(self) -> tuple[str, bool]:
        return "diag", False
