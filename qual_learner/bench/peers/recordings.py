"""What a scikit-learn tree and Tigramite's PCMCI find in a trace.

Both are given the rows that we learn from, and each sensor both as a value and as a change,
since they can't tell a speed from a position. Their claims are read as kindly as we could.
"""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from qual_learner.bench.truth.recordings import Effect, Findings
from qual_learner.core.angles import wrap
from qual_learner.core.arrays import Floats
from qual_learner.core.trace import Trace

_LEAVES = 8
_LEAST_GAIN = 0.01  # of the variance, for a split
_MOST_LAG = 10  # rows
_SIGNIFICANCE = 0.01
_MISSING = 1e30


def available_peers() -> tuple[dict[str, Callable[[Trace], Findings]], str]:
    """The peers that are installed, and a note on any that is not."""
    if find_spec("tigramite") is None:
        return {"scikit-learn tree": tree_findings}, "PCMCI was not run: pip install tigramite"
    return {"scikit-learn tree": tree_findings, "PCMCI": pcmci_findings}, ""


def tree_findings(trace: Trace) -> Findings:
    """Fit each sensor's change, and its value, and keep the tree that fits better.

    A split on a motor claims an effect.
    """
    motors = len(trace.schema.motors)
    effects: dict[tuple[str, str], Effect] = {}
    thresholds: dict[str, tuple[float, ...]] = dict.fromkeys(trace.schema.names, ())
    for place, sensor in enumerate(trace.schema.sensors):
        following = np.append(_changes(trace)[1:, place], np.nan)
        fits = [
            _fit_tree(trace.values, following),
            _fit_tree(trace.commands, trace.column(sensor.name)),
        ]
        tree = max(fits, key=lambda fit: fit[0])[1].tree_
        for node in np.flatnonzero(tree.children_left >= 0):
            name = trace.schema.names[tree.feature[node]]
            thresholds[name] += (float(tree.threshold[node]),)
            if tree.feature[node] < motors:
                rise = tree.value[tree.children_right[node]] - tree.value[tree.children_left[node]]
                effect = Effect(name, sensor.name, int(np.sign(rise.item())))
                effects.setdefault((name, sensor.name), effect)
    return Findings(tuple(effects.values()), thresholds, are_splits=True)


def pcmci_findings(trace: Trace) -> Findings:
    """Run PCMCI with partial correlation. Each pair's strongest significant link is a claim."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    schema = trace.schema
    motors = [i for i in range(len(schema.motors)) if np.ptp(trace.values[:, i]) > 0]
    step = float(np.median(np.diff(trace.times)[trace.links[:-1]]))
    strongest: dict[tuple[str, str], tuple[float, Effect]] = {}
    for responses in (trace.values[:, len(schema.motors) :], _changes(trace)):
        columns = np.column_stack([trace.values[:, motors], responses])
        columns[~np.append(False, trace.links[:-1])] = np.nan  # no lag reaches across a gap
        frame = DataFrame(np.nan_to_num(columns, nan=_MISSING), missing_flag=_MISSING)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of columns that are constant for a while
            results = PCMCI(frame, ParCorr()).run_pcmci(tau_max=_MOST_LAG, pc_alpha=0.05)
        for row, motor in enumerate(motors):
            for column, sensor in enumerate(schema.sensors, start=len(motors)):
                strengths = np.nan_to_num(results["val_matrix"][row, column])
                lag = int(np.argmax(np.abs(strengths)))
                pair, strength = (schema.names[motor], sensor.name), abs(strengths[lag])
                significant = results["p_matrix"][row, column, lag] < _SIGNIFICANCE / _MOST_LAG
                if significant and strength > strongest.get(pair, (0.0,))[0]:
                    sign = int(np.sign(strengths[lag]))
                    strongest[pair] = strength, Effect(*pair, sign, lag * step)
    return Findings(tuple(effect for _, effect in strongest.values()))


def _changes(trace: Trace) -> Floats:
    """Shape (rows, sensors): each sensor's change since the row before."""
    changes = np.diff(trace.values[:, len(trace.schema.motors) :], axis=0, prepend=np.nan)
    for place, sensor in enumerate(trace.schema.sensors):
        changes[:, place] = wrap(changes[:, place], sensor.period)
    changes[1:][~trace.links[:-1]] = np.nan
    return changes


def _fit_tree(inputs: Floats, target: Floats) -> tuple[float, DecisionTreeRegressor]:
    usable = ~np.isnan(target) & ~np.isnan(inputs).any(axis=1)
    inputs, target = inputs[usable], target[usable]
    tree = DecisionTreeRegressor(
        max_leaf_nodes=_LEAVES, min_impurity_decrease=_LEAST_GAIN * target.var(), random_state=0
    ).fit(inputs, target)
    return tree.score(inputs, target), tree
