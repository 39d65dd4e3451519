"""Carrying the record of when each thing was learned from one fit to the next."""

from dataclasses import replace

from qual_learner.core.rule_model import Landmark, Rule, RuleModel

_SAME_PLACE = 0.05  # of the variable's span


def carry_history(model: RuleModel, previous: RuleModel | None) -> RuleModel:
    """Give the landmarks and rules that were known before their earlier dates."""
    if previous is None:
        return model
    earlier = {rule.identity: rule for rule in previous.rules}
    return replace(
        model,
        landmarks=tuple(_dated(mark, model, previous) for mark in model.landmarks),
        rules=tuple(_continued(rule, earlier.get(rule.identity)) for rule in model.rules),
    )


def _dated(landmark: Landmark, model: RuleModel, previous: RuleModel) -> Landmark:
    near = _SAME_PLACE * model.sensing_of(landmark.variable).width
    dates = [
        known.found_at
        for known in previous.landmarks_of(landmark.variable)
        if known.kind == landmark.kind and abs(known.value - landmark.value) <= near
    ]
    return replace(landmark, found_at=min(dates, default=landmark.found_at))


def _continued(rule: Rule, earlier: Rule | None) -> Rule:
    """Keep the old entries for the stages that the rule still has, and add the new stages."""
    if earlier is None:
        return rule
    told = {revision.variable: revision for revision in earlier.history}
    history, date = [], 0
    for revision in rule.history:
        old = told.pop(revision.variable, None)
        history.append(old if old and old.step >= date else revision)
        date = history[-1].step
    return replace(rule, history=tuple(history))
