"""The peer for landmarks: one scikit-learn tree for each sensor's next direction."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from qual_learner.core.rule_model import Landmark, RuleModel
from qual_learner.core.trace import Trace

LEAVES = 8


def fit_trees(trace: Trace, leaves: int = LEAVES) -> list[DecisionTreeClassifier]:
    """Predict the sign of each continuous sensor's next change from the whole row."""
    trees = []
    for sensor in trace.schema.sensors:
        change = np.diff(trace.column(sensor.name), append=np.nan)
        rows = trace.links & ~np.isnan(change)
        if rows.any() and not sensor.is_boolean:
            directions = np.sign(change[rows].round(9))
            tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
            trees.append(tree.fit(trace.values[rows], directions))
    return trees


def tree_landmarks(trace: Trace, leaves: int = LEAVES) -> RuleModel:
    """Read the trees' thresholds as landmarks, merging those within 2% of a variable's span."""
    thresholds: dict[int, list[float]] = {}
    for tree in fit_trees(trace, leaves):
        for column, threshold in zip(tree.tree_.feature, tree.tree_.threshold, strict=True):
            if column >= 0 and np.isfinite(threshold):
                thresholds.setdefault(column, []).append(threshold)
    landmarks: list[Landmark] = []
    for column, found in thresholds.items():
        values, name = np.sort(found), trace.schema.names[column]
        span = np.nanmax(trace.values[:, column]) - np.nanmin(trace.values[:, column])
        for group in np.split(values, np.flatnonzero(np.diff(values) > 0.02 * span) + 1):
            middle = float(np.median(group))
            landmarks.append(Landmark(f"L{len(landmarks)}", name, middle, middle))
    return RuleModel(landmarks=tuple(landmarks), steps=len(trace))
