"""What every bench is given and gives back. A bench is a module with `run(options) -> Result`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, delayed
from tabulate import tabulate
from tqdm import tqdm

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

FIRST_SEED = 1000  # nothing is tuned on seeds from here up


@dataclass(frozen=True)
class Options:
    """What the user asked of a bench.

    Attributes:
        seeds: How many seeds to run, if not the bench's own number.
        only: Run just the cases whose names contain one of these.
        quick: Run one short case, to show that the bench works.
        data: The folder of public recordings.
    """

    seeds: int | None = None
    first_seed: int = FIRST_SEED
    jobs: int = 1
    only: tuple[str, ...] = ()
    quick: bool = False
    data: Path | None = None

    def seed_range(self, usual: int) -> range:
        """The seeds to run, for a case whose target speaks of `usual` seeds."""
        count = self.seeds or (1 if self.quick else usual)
        return range(self.first_seed, self.first_seed + count)

    def wants(self, case: str) -> bool:
        return not self.only or any(part.casefold() in case.casefold() for part in self.only)

    def map(
        self, function: Callable[[Item], Outcome], items: Iterable[Item], label: str = ""
    ) -> list[Outcome]:
        """Call `function` on each item, here or on the cluster, and keep their order."""
        progress = tqdm(list(items), desc=label, leave=False, disable=None)
        return list(Parallel(n_jobs=self.jobs)(delayed(function)(item) for item in progress))


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


@dataclass(frozen=True)
class Target:
    """One promise: what is `wanted`, such as "median ≤ 5,000", and what was `measured`."""

    name: str
    wanted: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Curves:
    """One panel of learning curves.

    Attributes:
        runs: By method, one run for each seed. A run is (step, score) pairs in order of step.
    """

    title: str
    score: str
    runs: Mapping[str, Sequence[Sequence[tuple[float, float]]]]


@dataclass(frozen=True)
class Result:
    tables: Sequence[Table] = ()
    targets: Sequence[Target] = ()
    curves: Sequence[Curves] = ()

    @property
    def met(self) -> bool:
        return all(target.met for target in self.targets)

    def __add__(self, other: "Result") -> "Result":
        return Result(
            (*self.tables, *other.tables),
            (*self.targets, *other.targets),
            (*self.curves, *other.curves),
        )


def needs_ros(name: str) -> Target:
    return Target(name, "", "not run: needs ROS 2", False)


def format_result(result: Result) -> str:
    """Write the tables, then the targets, as Markdown that also reads well in a terminal."""
    tables = list(result.tables)
    if result.targets:
        rows = [
            (target.name, target.wanted, target.measured, "met" if target.met else "MISSED")
            for target in result.targets
        ]
        tables.append(Table("Targets", ("What", "Target", "Measured", "Verdict"), rows))
    blocks = []
    for table in tables:
        cells = [[_format_cell(cell) for cell in row] for row in table.rows]
        grid = tabulate(cells, table.headers, tablefmt="github", disable_numparse=bool(cells))
        blocks += [table.title, grid, table.note]
    return "\n\n".join(filter(None, blocks))


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else str(cell)
