"""Whether the laws in a model file can be stepped and put into words.

A file may have been edited, for instance to try another gain. A value may therefore lie outside
its own range, but not where its equation has no meaning.
"""

from collections.abc import Collection

from qual_learner.core.errors import InputError
from qual_learner.core.law import LAW_PARAMETERS, TERM_PARAMETERS, Law, Parameters, Term
from qual_learner.core.model import Model
from qual_learner.storage.model_checks import require_known

MOST_DELAY_ROWS = 100_000

_LARGEST = 1e100  # the product of three such numbers is still finite
_NOT_NEGATIVE = (
    "delay", "time_constant", "inertia", "friction", "slack", "slew_limit", "fall_limit",
    "speed_limit", "source_lag",
)  # fmt: skip
_ORDERED = (
    ("band_low", "band_high"),
    ("ignored_below", "ignored_above"),
    ("drive_min", "drive_max"),
    ("lower_stop", "upper_stop"),
    ("hill_low", "hill_high"),
)
_BENDS = [name for name in TERM_PARAMETERS if f"{name}_gain" in TERM_PARAMETERS]
_COMPANIONS = [*((bend, f"{bend}_gain") for bend in _BENDS), ("turn", "sine"), ("turn", "cosine")]
_FACTOR_PARAMETERS = ("factor_zero", "open_above", "open_below")


def check_laws(model: Model) -> None:
    """Raise an InputError that names the first key that points nowhere or has no meaning."""
    rules, schema = model.rules, model.schema
    if (rules.laws or rules.former_laws) and not 1 / _LARGEST < rules.step_time < _LARGEST:
        raise InputError(f"step_time: laws need a time between rows, found {rules.step_time}.")
    sensors = [law.sensor for law in rules.laws]
    for index, law in enumerate(rules.laws):
        if law.sensor in sensors[:index]:
            raise InputError(f"laws[{index}].sensor: '{law.sensor}' has two laws. Keep one.")
        _check_law(f"laws[{index}]", law, model, later=sensors[index:])
    for index, law in enumerate(rules.former_laws):
        _check_law(f"former_laws[{index}]", law, model, later=[law.sensor])
    for index, exclusion in enumerate(rules.exclusions):
        where, (motor, sensor) = f"exclusions[{index}]", exclusion.variables
        require_known(f"{where}.variables[0]", "motor", [motor], schema.motor_names)
        require_known(f"{where}.variables[1]", "sensor", [sensor], schema.sensor_names)
        _require_size(f"{where}.bound", exclusion.bound)


def _check_law(where: str, law: Law, model: Model, later: Collection[str]) -> None:
    """`later` holds the sensors that can't be known yet when this law is stepped."""
    require_known(f"{where}.sensor", "sensor", [law.sensor], model.schema.sensor_names)
    _check_estimates(where, law, LAW_PARAMETERS)
    if not law.terms:
        raise InputError(f"{where}.terms: expected at least one. Or delete the whole law.")
    if law.is_derived and len(law.terms) > 1:
        raise InputError(f"{where}.terms: a {law.form} has one term, found {len(law.terms)}.")
    for index, term in enumerate(law.terms):
        if any(term.source == earlier.source for earlier in law.terms[:index]):
            raise InputError(f"{where}.terms[{index}]: '{term.source}' has two terms. Keep one.")
        _check_term(f"{where}.terms[{index}]", term, model, later)
    for name in ("error", "motion", "horizon", "trials"):
        _require_size(f"{where}.{name}", getattr(law, name))
    for key, stretches in (("unexplained", law.unexplained), ("valid", filter(None, [law.valid]))):
        if not all(0 <= stretch.first <= stretch.last for stretch in stretches):
            raise InputError(f"{where}.{key}: expected rows with 0 ≤ first ≤ last.")


def _check_term(where: str, term: Term, model: Model, later: Collection[str]) -> None:
    schema = model.schema
    _check_estimates(where, term, TERM_PARAMETERS)
    require_known(f"{where}.source", "variable", [term.source], schema.names)
    require_known(f"{where}.factor", "variable", filter(None, [term.factor]), schema.names)
    require_known(f"{where}.together", "motor", term.together, schema.motor_names)
    for key, name in (("source", term.source), ("factor", term.factor)):
        if name in later:
            raise InputError(
                f"{where}.{key}: a law may use '{name}' only if it comes after that sensor's law."
            )
    if not term.get("gain"):
        raise InputError(f"{where}.estimates: a term needs a gain.")
    for name, companion in _COMPANIONS:
        if term.get(name) and not term.get(companion):
            raise InputError(f"{where}.estimates: {name} needs a {companion}.")
    if not term.value("taper", 1) > 0:
        raise InputError(f"{where}.estimates: taper is above 0, found {term.value('taper')}.")
    for name in _FACTOR_PARAMETERS:
        if term.get(name) and not term.factor:
            raise InputError(f"{where}.factor: {name} needs the name of a variable here.")
    if term.value("delay") > MOST_DELAY_ROWS * model.rules.step_time:
        raise InputError(
            f"{where}.estimates: a delay is at most {MOST_DELAY_ROWS:,} times the step_time."
        )


def _check_estimates(owner: str, parameters: Parameters, known: Collection[str]) -> None:
    for index, estimate in enumerate(parameters.estimates):
        where = f"{owner}.estimates[{index}]"
        require_known(f"{where}.name", "parameter", [estimate.name], known)
        if parameters.get(estimate.name) is not estimate:
            raise InputError(f"{where}: {estimate.name} is given twice. Keep one.")
        if estimate.low > estimate.high:
            raise InputError(f"{where}: {estimate.name} has its low above its high.")
        if max(map(abs, (estimate.value, estimate.low, estimate.high))) > _LARGEST:
            raise InputError(f"{where}: {estimate.name} is beyond ±{_LARGEST:g}.")
        if estimate.name in _NOT_NEGATIVE and estimate.value < 0:
            raise InputError(
                f"{where}.value: {estimate.name} is 0 or more, found {estimate.value}."
            )
    for low, high in _ORDERED:
        if parameters.value(low, -_LARGEST) > parameters.value(high, _LARGEST):
            raise InputError(f"{owner}.estimates: {low} is above {high}.")


def _require_size(where: str, value: float) -> None:
    if not 0 <= value <= _LARGEST:
        raise InputError(f"{where}: expected 0 to {_LARGEST:g}, found {str(value)[:60]}.")
