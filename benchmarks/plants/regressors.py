"""Four peers. Each regresses a sensor's next change on past readings and commands."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import lightgbm
import numpy as np
import pysindy
from scipy.ndimage import uniform_filter1d

from qual_learner.core.arrays import Floats

Settings = Mapping[str, Any]
Predictor = Callable[[Floats], Floats]

_MOST_TERMS = 250  # a polynomial with more is slow to fit, and overfits these logs


@dataclass(frozen=True)
class Peer:
    """A regression, and the values of each setting to try. The search starts from the first.

    Attributes:
        fit: From consecutive rows of features, and their targets. None if it is too large.
        choices: Of the regression's own settings, and of the features': `order`, the past
            readings; `taps`, the past commands; `shift`, rows added to the dead time; `level`,
            whether the reading counts besides its changes; `inputs`, the one best "motor", all
            "motors", or "all" the motors and sensors.
    """

    fit: Callable[[Floats, Floats, Settings], Predictor | None]
    choices: Mapping[str, Sequence[Any]]
    passes: int = 2


def _averaged(rows: Floats, settings: Settings) -> Floats:
    """Averaging both sides over a few rows keeps the equation, and removes most of noise's bias."""
    return uniform_filter1d(rows, settings["smoothing"], axis=0)


def _ridge(terms: Floats, targets: Floats, settings: Settings) -> Floats:
    terms, targets = _averaged(terms, settings), _averaged(targets, settings)
    gram = terms.T @ terms
    penalty = np.diag(settings["ridge"] * gram.diagonal() + 1e-12)
    return np.linalg.solve(gram + penalty, terms.T @ targets)


def _with_ones(features: Floats) -> Floats:
    return np.column_stack([np.ones(len(features)), features])


def _fit_arx(features: Floats, targets: Floats, settings: Settings) -> Predictor:
    weights = _ridge(_with_ones(features), targets, settings)
    return lambda rows: weights[0] + rows @ weights[1:]


def _fit_narx(features: Floats, targets: Floats, settings: Settings) -> Predictor | None:
    first, second = np.triu_indices(features.shape[1] + 1)
    if len(first) > _MOST_TERMS:
        return None

    def products(rows: Floats) -> Floats:
        rows = _with_ones(rows)
        return rows[:, first] * rows[:, second]

    weights = _ridge(products(features), targets, settings)
    return lambda rows: products(rows) @ weights


def _fit_boosting(features: Floats, targets: Floats, settings: Settings) -> Predictor:
    parameters = {"num_leaves": settings["leaves"], "learning_rate": 0.15, "min_data_in_leaf": 10}
    parameters |= {"num_threads": 1, "verbose": -1, "max_bin": 127}
    parameters |= {"linear_tree": settings["linear"], "linear_lambda": 0.01}
    booster = lightgbm.train(parameters, lightgbm.Dataset(features, targets), settings["trees"])
    return lambda rows: np.asarray(booster.predict(rows, num_threads=1))


def _fit_sindy(features: Floats, targets: Floats, settings: Settings) -> Predictor | None:
    """PySINDy's polynomial library and STLSQ. The threshold is a share of the target's size."""
    degree, share = settings["degree and threshold"]
    library = pysindy.PolynomialLibrary(degree).fit(features[:1])
    if library.n_output_features_ > _MOST_TERMS:
        return None
    terms = _averaged(np.asarray(library.transform(features)), settings)
    targets = _averaged(targets, settings)
    used = terms.any(axis=0)  # a column of zeros can't be normalized
    optimizer = pysindy.STLSQ(share * np.linalg.norm(targets), alpha=1e-8, normalize_columns=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a threshold that leaves no term, which then scores ill
        weights = optimizer.fit(terms[:, used], targets[:, None]).coef_[0]
    powers, weights = library.powers_[used][weights != 0], weights[weights != 0]
    return lambda rows: (rows[:, None, :] ** powers).prod(axis=2) @ weights


_INPUTS = {"inputs": ("motors", "motor", "all"), "level": (True, False)}
_SMOOTHING = {"smoothing": (5, 1, 15, 40)}
_RIDGE = {"ridge": (1e-8, 1e-12, 1e-5, 1e-3, 1e-1)}
_LAGS = {"order": (2, 1, 3, 5), "shift": (0, -1, 1, -2, 2)}

PEERS = {
    "ARX": Peer(_fit_arx, _INPUTS | _SMOOTHING | _LAGS | {"taps": (10, 1, 2, 4, 30)} | _RIDGE),
    "NARX": Peer(_fit_narx, _INPUTS | _SMOOTHING | _LAGS | {"taps": (2, 1, 4, 10)} | _RIDGE),
    "Boosting": Peer(
        _fit_boosting,
        {"linear": (False, True)}
        | _INPUTS
        | {"order": (2, 1, 5), "taps": (4, 1, 10), "shift": (0, -1)}
        | {"leaves": (15, 40), "trees": (60, 200)},
        passes=1,
    ),
    "PySINDy": Peer(
        _fit_sindy,
        _INPUTS
        | _SMOOTHING
        | {"order": (2, 1, 3), "shift": (0, -1, 1), "taps": (1, 2)}
        # Together, since the further terms of a higher degree are small.
        | {"degree and threshold": tuple(product((2, 1, 3, 5), (0.02, 0.001, 0.1)))},
    ),
}
