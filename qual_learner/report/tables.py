"""A model as tables, for the terminal, the page, the plugin and the exports."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from qual_learner.core.law import Estimate, Parameters
from qual_learner.core.model import Model
from qual_learner.core.rule_model import Rule
from qual_learner.core.wording import Wording, percent
from qual_learner.report import notation
from qual_learner.report.law_findings import claim, distance
from qual_learner.report.law_numbers import Numbers, significant
from qual_learner.report.law_wording import source_of
from qual_learner.report.notation import words_for

CONTEXT_COLUMNS = ("Context", "Held", "Trials", "Probability")
HISTORY_COLUMNS = ("Step", "Change", "Reliability", "Entropy")


class Number(NamedTuple):
    """A cell that is shown as `text`, but sorts and exports as `value`."""

    value: float
    text: str

    def __str__(self) -> str:
        return self.text


Cell = str | Number


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[tuple[Cell, ...]]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        columns = range(len(self.columns))
        return [any(isinstance(row[i], Number) for row in self.rows) for i in columns]


def _whole(count: int) -> Number:
    return Number(count, f"{count:,}")


def _share(share: float) -> Number:
    return Number(share, percent(share))


def variable_table(model: Model) -> Table:
    """Mugan & Kuipers' Table I: each variable's range and landmarks."""
    words = words_for(model)
    sensing = {each.variable: each for each in model.rules.sensing}
    rows: list[tuple[Cell, ...]] = []
    for variable in model.schema.variables:
        name, seen = variable.name, sensing.get(variable.name)
        if variable.values:
            span = f"{{{', '.join(words.number(name, value) for value in variable.values)}}}"
        elif ends := seen.span if seen else variable.bounds:
            span = f"[{words.number(name, ends[0])}, {words.number(name, ends[1])}]"
        else:
            span = ""
        marks = ", ".join(
            "0" if not (landmark.is_learned or landmark.value) else landmark.id
            for landmark in model.rules.landmarks_of(name)
            if landmark.is_learned or not seen or seen.span[0] <= landmark.value <= seen.span[1]
        )
        shown_noise = _noise(words, name) if seen and variable.role == "sensor" else ""
        rows.append((name, variable.role, words.unit(name), span, shown_noise, f"({marks})"))
    return Table(("Variable", "Role", "Unit", "Range", "Noise", "Landmarks"), rows)


def _noise(words: Wording, sensor: str) -> Number:
    """Brisk motion can hide noise from `noise_level`, but no law's error is less than the noise."""
    noise, law = words.rules.sensing_of(sensor).noise, words.rules.law_of(sensor)
    if not noise and law and law.error:
        bound = law.error * words.scale(sensor)
        return Number(bound, f"≤ {significant(bound)}")
    noise *= words.scale(sensor)
    return Number(noise, f"{noise:.2g}" if noise else "none seen")


def law_table(model: Model) -> Table:
    """Each law's sentence, and its error on held-out rows beside that of assuming no motion."""
    words = words_for(model)

    def size(sensor: str, value: float) -> Number:
        return Number(value * words.scale(sensor), distance(words, sensor, value))

    return Table(
        ("Sensor", "Law", "Held-out error", "Motion", "Horizon", "Trials"),
        [
            (
                law.sensor,
                claim(words, law),
                size(law.sensor, law.error),
                size(law.sensor, law.motion),
                Number(law.horizon, words.duration(law.horizon)),
                _whole(law.trials),
            )
            for law in model.rules.laws
        ],
    )


def _is_needed(owner: Parameters, estimate: Estimate) -> bool:
    """A reference command says nothing beside a band or a neutral, nor does a sine's gain."""
    names = {each.name for each in owner.estimates}
    is_straight = not any(name.startswith(("curvature", "skew", "bend", "rev")) for name in names)
    is_anchored = names >= {"band_low", "band_high"} or ("neutral" in names and is_straight)
    is_spare = (estimate.name == "centre" and is_anchored) or (
        estimate.name == "gain" and "turn" in names
    )
    return not is_spare


def estimate_table(model: Model) -> Table:
    """Every estimate of every law, with the range that holds the truth 95% of the time."""
    words = words_for(model)
    rows: list[tuple[Cell, ...]] = []
    for law in (*model.rules.laws, *model.rules.former_laws):
        sensor = law.sensor + " (formerly)" * (law in model.rules.former_laws)
        owners = [(term, Numbers(words, law, term)) for term in law.terms]
        for owner, numbers in (*owners, (law, Numbers(words, law))):
            source = " × ".join(filter(None, (source_of(numbers.term), numbers.term.factor)))
            for estimate in filter(partial(_is_needed, owner), owner.estimates):
                text, *rest = numbers.cells(estimate)
                value = Number(estimate.value * numbers.scale(estimate.name), text)
                rows.append((sensor, source, numbers.label(estimate.name), value, *rest))
    return Table(("Sensor", "From", "Part", "Value", "95% range", "Unit"), rows)


def landmark_table(model: Model) -> Table:
    words = words_for(model)
    return Table(
        ("Landmark", "Variable", "Kind", "Value", "Unit", "Range", "Found at step"),
        [
            (
                mark.id,
                mark.variable,
                mark.kind.replace("_", " "),
                Number(
                    mark.value * words.scale(mark.variable), words.number(mark.variable, mark.value)
                ),
                words.unit(mark.variable),
                notation.landmark_range(words, mark),
                _whole(mark.found_at),
            )
            for mark in model.rules.landmarks
            if mark.is_learned
        ],
    )


def rule_table(model: Model, in_words: bool = True) -> Table:
    """One row for each rule, in the model's order: as a sentence, or as in Table II."""
    words = words_for(model)
    rows: list[tuple[Cell, ...]] = []
    for number, rule in enumerate(model.rules.rules, 1):
        stratum = notation.stratum_of(model, rule.cause.variable)
        rows.append(
            (
                Number(number, f"R{number}"),
                "" if stratum is None else Number(stratum, f"S{stratum}"),
                rule.kind[0].upper(),
                words.rule(rule) if in_words else notation.formula(words, rule),
                _share(rule.reliability),
                _whole(rule.count),
                Number(rule.delay, words.duration(rule.delay)),
            )
        )
    return Table(("No.", "Stratum", "Type", "Rule", "Reliability", "Count", "Delay"), rows)


def context_table(words: Wording, rule: Rule) -> Table:
    return Table(
        CONTEXT_COLUMNS,
        [
            (
                " and ".join(map(words.condition, row.conditions)) or "any",
                _whole(row.successes),
                _whole(row.count),
                _share(row.probability),
            )
            for row in rule.table
        ],
    )


def history_table(rule: Rule) -> Table:
    """How a rule was learned."""
    return Table(
        HISTORY_COLUMNS,
        [
            (
                _whole(stage.step),
                notation.revision(stage),
                _share(stage.reliability),
                Number(stage.entropy, f"{stage.entropy:.2f}"),
            )
            for stage in rule.history
        ],
    )


def leaf_table(model: Model) -> Table:
    words, tree = words_for(model), model.tree.tree
    return Table(
        ("When", "Then", "Signs", "Purity", "Steps"),
        [
            (
                notation.region(words, extents),
                words.behaviour(tree.sensors, leaf.behaviour.directions),
                leaf.behaviour.signs,
                _share(leaf.purity) if leaf.count else "",
                _whole(leaf.count),
            )
            for leaf, extents in notation.leaves(tree)
        ],
    )


def state_table(model: Model) -> Table:
    words, envisionment = words_for(model), model.tree.envisionment
    onward: list[list[str]] = [[] for _ in envisionment.states]
    for transition in sorted(envisionment.transitions, key=lambda each: -each.count):
        onward[transition.source].append(f"Q{transition.target + 1} ×{transition.count}")
    return Table(
        ("State", "When", "Then", "Steps", "Leads to"),
        [
            (
                f"Q{index + 1}",
                notation.region(words, state.extents),
                words.behaviour(model.tree.tree.sensors, state.behaviour.directions),
                _whole(state.count),
                ", ".join(onward[index]),
            )
            for index, state in enumerate(envisionment.states)
        ],
    )


def timeline_table(model: Model) -> Table:
    """What was learned when: one row for each step at which something was first found."""
    words = words_for(model)
    found: dict[int, tuple[list[str], list[str]]] = {}
    for mark in model.rules.landmarks:
        if mark.is_learned:
            place = f"{mark.variable} = {words.quantity(mark.variable, mark.value)}"
            found.setdefault(mark.found_at, ([], []))[0].append(place)
    for number, rule in enumerate(model.rules.rules, 1):
        if rule.history:
            found.setdefault(rule.history[0].step, ([], []))[1].append(f"R{number}")
    return Table(
        ("Step", "Landmarks found", "Rules found"),
        [(_whole(step), *map(", ".join, found[step])) for step in sorted(found)],
    )


def curve_table(model: Model) -> Table:
    return Table(
        ("Step", "Landmarks", "Rules", "Leaves", "Surprise"),
        [
            (*map(_whole, (at.step, at.landmarks, at.rules, at.leaves)), _share(at.surprise))
            for at in model.curve
        ],
    )


def settings(model: Model) -> dict[str, str]:
    """What it takes to make the model again."""
    source = model.provenance
    known = {
        "Command": source.command,
        "Robot": source.robot,
        "Strategy": source.strategy,
        "Seed": "" if source.seed is None else str(source.seed),
        "Recordings": ", ".join(source.recordings),
        "Version": source.version,
    }
    return {name: value for name, value in known.items() if value}
