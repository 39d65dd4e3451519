"""Everything that a run or a recording taught, and where it came from."""

from dataclasses import dataclass

from qual_learner.core.rule_model import RuleModel
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema


@dataclass(frozen=True)
class Progress:
    """One point of the learning curve: the size of the model after `step` rows.

    Attributes:
        surprise: The share of steps since the previous point that contradicted the model.
    """

    step: int
    landmarks: int
    rules: int
    leaves: int
    surprise: float


@dataclass(frozen=True)
class Outdated:
    """These motors changed their ways: their commands in a run's first `rows` are no evidence."""

    motors: tuple[str, ...]
    rows: int


@dataclass(frozen=True)
class Piece:
    """A file, or a segment of one, which begins at this `row` of the trace and at this `time`."""

    name: str
    row: int
    time: float


@dataclass(frozen=True)
class Provenance:
    """The settings that reproduce a model.

    Attributes:
        command: The command line that repeats the run or the fit.
        time_unit: The unit of every delay.
        time_column: The recording's column of times, if it had one.
        clock: The sensor whose samples became the rows.
        command_life: A recorded command expired after this long, if it did.
        command_rests: What each motor's command then acted as; empty if that was 0 for all.
        command_lives: Each motor's own life, or 0 if it is held; empty if they are all alike.
        pieces: What the trace was joined from, if it is not one unbroken recording.
    """

    version: str = ""
    command: str = ""
    robot: str = ""
    strategy: str = ""
    seed: int | None = None
    recordings: tuple[str, ...] = ()
    time_unit: str = "s"
    time_column: str = ""
    clock: str = ""
    command_life: float | None = None
    command_rests: tuple[float, ...] = ()
    command_lives: tuple[float, ...] = ()
    pieces: tuple[Piece, ...] = ()


@dataclass(frozen=True)
class Model:
    schema: Schema
    rules: RuleModel = RuleModel()
    tree: TreeModel = TreeModel()
    curve: tuple[Progress, ...] = ()
    provenance: Provenance = Provenance()
    outdated: tuple[Outdated, ...] = ()
