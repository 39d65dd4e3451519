"""The active strategy for continuous motors: experiments chosen from the rules so far."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from qual_learner.core.rule_model import RuleModel
from qual_learner.core.steps import Observation, Step
from qual_learner.core.variables import Schema
from qual_learner.explore.babbling import LONGEST_HOLD, Babbler
from qual_learner.plan.chaining import Plan
from qual_learner.plan.goal import Move, NoWay
from qual_learner.plan.means import Drive, Means
from qual_learner.plan.routes import Box, Range
from qual_learner.plan.servo import Servo

Item = TypeVar("Item")
Experiment = Iterator[Move]

_LONGEST_TRIP = 150  # steps
_PROBES = 4  # commands in one experiment on a threshold
_FINEST_PROBE = 0.003  # of the way from a threshold to the motor's limit


class Experimenter:
    """Runs one short experiment after another. Motors that an experiment leaves free babble,
    which keeps them independent of each other and finds what no rule yet hints at.
    """

    def __init__(self, schema: Schema, rng: np.random.Generator) -> None:
        self._schema, self._rng = schema, rng
        self._servo = Servo(Means(schema, RuleModel()))
        self._babbler = Babbler(schema, rng)
        self._running: Experiment = iter(())
        self._place: dict[str, float] = {}
        self._was_reset = False
        self._steps_spent = dict.fromkeys(("babble", "probe", "press", "gate", "meet"), 0.0)
        self._kind = "babble"

    def use_rules(self, model: RuleModel) -> None:
        self._servo.means = Means(self._schema, model)
        self._running = iter(())

    def record(self, step: Step) -> None:
        self._servo.record(step)

    def decide(self, observation: Observation) -> Move:
        self._place, self._was_reset = self._servo.look(observation), observation.reset
        while (move := next(self._running, None)) is None:
            self._choose()
        self._steps_spent[self._kind] += 1
        return move

    @property
    def _means(self) -> Means:
        return self._servo.means

    def _choose(self) -> None:
        """Take the kind of experiment that is furthest behind its share of recent steps."""
        means, drives = self._means, list(self._means.drives.values())
        positions = [drive for drive in drives if not drive.is_level]
        gated = [drive for drive in drives if drive.needs]
        relations = [name for name in means.relations if means.mover_of(name)]
        offers = {
            "babble": (2, self._babble()),
            "probe": (3 * bool(drives), self._probe(drives)),
            "press": (2 * bool(positions), self._press(positions)),
            "gate": (2 * bool(gated), self._gate(gated)),
            "meet": (5 * bool(relations), self._meet(relations)),
        }
        spent = self._steps_spent
        self._kind = min(
            (kind for kind, (share, _) in offers.items() if share),
            key=lambda kind: spent[kind] / offers[kind][0],
        )
        self._running = offers[self._kind][1]
        # Choosing costs a step, so that an experiment that ends at once can't hold up the rest.
        self._steps_spent = {kind: 0.98 * spent[kind] + (kind == self._kind) for kind in spent}

    def _babble(self) -> Experiment:
        for _ in range(2 * LONGEST_HOLD):
            yield self._move({}, "babbling, to find what no rule hints at")

    def _probe(self, drives: list[Drive]) -> Experiment:
        """Hold commands at every scale of distance from the thresholds, mostly beyond them."""
        yield from self._open_way(self._pick(drives))
        for _ in range(_PROBES):
            commands: dict[str, float] = {}
            for drive in sorted(drives, key=lambda drive: -self._room(drive)):
                if drive.motor not in commands:
                    commands[drive.motor] = drive.command(self._probing_effort(drive))
            intent = f"probing the thresholds of {', '.join(sorted(commands))}, to narrow them"
            for _ in range(max(map(self._long_enough, drives))):
                yield self._move(commands, intent)

    def _probing_effort(self, drive: Drive) -> float:
        sensing = self._means.sensing[drive.rule.effect.variable]
        visible = sensing.noise / drive.speed / self._long_enough(drive)
        finest = min(max(_FINEST_PROBE, visible), 0.1)
        effort = float(finest ** self._rng.random())
        return -effort / 4 if self._rng.random() < 0.25 else effort

    def _press(self, drives: list[Drive]) -> Experiment:
        """Drive a sensor as far as it goes, and keep pressing."""
        unknown = [d for d in drives if _aim(d) not in self._means.stops]
        drive = self._pick(unknown if unknown and self._rng.random() < 0.7 else drives)
        name, way = _aim(drive)
        yield from self._open_way(drive)
        intent = f"driving {name} {'up' if way > 0 else 'down'}, to find where it stops"
        command = {drive.motor: drive.command(self._rng.uniform(0.5, 1.0))}
        furthest, stalled = -math.inf, 0
        for _ in range(_LONGEST_TRIP):
            if way * self._place[name] > furthest + self._means.clearance(name):
                furthest, stalled = way * self._place[name], 0
            if (stalled := stalled + 1) > self._long_enough(drive) + 4:
                return
            yield self._move(self._keeping(drive.needs) | command, intent)

    def _gate(self, drives: list[Drive]) -> Experiment:
        """Try a rule while a variable of its context creeps across the landmark."""
        drive = self._pick(drives)
        name = self._pick(list(drive.needs))
        edge = self._pick([end for end in drive.needs[name] if math.isfinite(end)])
        width = self._means.width(name)
        intent = f"trying {drive.motor} on both sides of a landmark of {name}, to narrow it"
        for _ in range(_PROBES):
            spot = edge + self._rng.choice((-1, 1)) * width * 0.1 * 0.03 ** self._rng.random()
            goal = {name: Range(spot - width / 200, spot + width / 200)}
            yield from self._go(goal, intent, resting=drive.motor)
            drive = max(self._means.drives_of(_aim(drive)[0]), key=self._room)
            held = self._resting([name])
            held[drive.motor] = drive.command(self._rng.uniform(0.4, 1.0))
            for _ in range(self._long_enough(drive)):
                yield self._move(held, intent)

    def _meet(self, relations: list[str]) -> Experiment:
        """Steer relations towards values in the midst of their spans, where contacts lie."""
        means, rng = self._means, self._rng
        spots = {
            name: Range(*means.sensing[name].span).middle
            + means.width(name) * rng.uniform(-0.3, 0.3)
            for name in relations
        }
        first = self._pick(relations)
        efforts = {name: rng.uniform(0.3, 1.0) for name in relations}
        intent = f"steering {', '.join(relations)} through their middles, to see what they meet"
        # One relation gets a head start, so that each in turn is the one that closes the gap.
        for steered in ([first], relations):
            for _ in range(LONGEST_HOLD + max(map(self._long_enough, means.drives.values()))):
                box = {name: Range(spots[name], spots[name]) for name in steered}
                if self._was_reset or not (moved := means.in_mover_terms(box, self._place)):
                    return
                commands = self._resting(map(means.mover_of, relations))
                busy = False
                for name in steered:
                    mover = means.mover_of(name)
                    way = moved[mover].shrunk(-2 * means.speeds[mover]).side_of(self._place[mover])
                    if (drive := means.drives.get((mover, way))) and self._share_left(drive) > 0.01:
                        commands[drive.motor], busy = drive.command(efforts[name]), True
                if not busy:
                    break
                yield self._move(commands, intent)

    def _open_way(self, drive: Drive) -> Experiment:
        if drive.needs:
            yield from self._go(drive.needs, f"making the context true for {drive.motor}")

    def _go(self, goal: Box, intent: str, resting: str = "") -> Experiment:
        for _ in range(_LONGEST_TRIP // 2):
            if not any(extent.side_of(self._place[name]) for name, extent in goal.items()):
                return
            if not (commands := self._keeping(goal)):
                return
            yield self._move({resting: self._means.idle.get(resting, 0.0)} | commands, intent)

    def _keeping(self, goal: Box) -> dict[str, float]:
        """The commands that bring a goal about and keep it, if the model knows a way."""
        try:
            targets = Plan(self._means, goal, self._place).targets
        except NoWay:
            return {}
        return self._resting(targets) | self._servo.steer(targets, self._place)

    def _resting(self, sensors: Iterable[str]) -> dict[str, float]:
        """The commands that leave these sensors where they are."""
        motors = (drive.motor for name in sensors for drive in self._means.drives_of(name))
        return {motor: self._means.idle[motor] for motor in motors}

    def _move(self, commands: dict[str, float], intent: str) -> Move:
        babble = dict(zip(self._schema.motor_names, self._babbler.next_command(), strict=True))
        return Move(self._servo.motors(babble | commands), intent)

    def _room(self, drive: Drive) -> float:
        """A random score that favours the drive with more room to move in."""
        return min(self._share_left(drive), 0.3) * self._rng.random()

    def _share_left(self, drive: Drive) -> float:
        name, way = _aim(drive)
        left = way * (self._means.travel(name).end(way) - self._place[name])
        return left / (self._means.width(name) or 1.0) if math.isfinite(left) else 1.0

    def _long_enough(self, drive: Drive) -> int:
        """The steps after which a held command's effect shows through noise and delay."""
        return 4 + drive.lag + 2 * self._means.sensing[drive.rule.effect.variable].window

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._rng.integers(len(items)))]


def _aim(drive: Drive) -> tuple[str, int]:
    return drive.rule.effect.variable, drive.rule.effect.direction or 0
