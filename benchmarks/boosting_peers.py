"""The peers of the default model."""

import lightgbm
import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

SMALL_TREES = {
    "num_leaves": 6,
    "learning_rate": 0.07,
    "colsample_bytree": 0.5,
    "min_child_samples": 10,
    "reg_lambda": 1,
}


def _booster(**options):
    return lightgbm.LGBMClassifier(verbose=-1, random_state=0, **options)


def lightgbm_default(X, y, **options):
    return _booster(**options).fit(X, y)


def lightgbm_stopped(X, y, learning_rate=0.05, **options):
    """Finds the number of rounds on a stratified fifth of the rows, then refits on all."""
    order = np.random.default_rng(0).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    held = np.zeros(len(y), dtype=bool)
    held[order[4::5]] = True
    held &= np.isin(y, y[~held])
    pilot = _booster(n_estimators=2000, learning_rate=learning_rate, **options)
    stop = lightgbm.early_stopping(50, verbose=False)
    pilot.fit(X[~held], y[~held], eval_set=[(X[held], y[held])], callbacks=[stop])
    rounds = pilot.best_iteration_
    return _booster(n_estimators=rounds, learning_rate=learning_rate, **options).fit(X, y)


def lightgbm_small(X, y, **options):
    return lightgbm_stopped(X, y, **SMALL_TREES, **options)


def logistic(X, y):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        (numbers, make_column_selector(dtype_exclude="category")),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(X, y)


def ebm(X, y):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(random_state=0, n_jobs=-1).fit(X, y)


def log_loss(model, X, y):
    """A class that the training rows lacked counts as probability 1e-15."""
    given = (model.predict_proba(X) * (y[:, None] == model.classes_)).sum(axis=1)
    return float(-np.log(np.maximum(given, 1e-15)).mean())
