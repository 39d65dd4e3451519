"""Random robots, for testing the learners on bodies that nobody has tuned them to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qual_learner.core.robot import Motor, Robot
from qual_learner.core.sensors import Sensor
from qual_learner.core.steps import Scene

_STEP = 0.05


@dataclass(frozen=True)
class Interlock:
    """An axis moves only while `sensor` is on one `side` (1 or -1) of `threshold`."""

    sensor: str
    threshold: float
    side: int


@dataclass(frozen=True)
class Axis:
    """One motor and the sensor that it drives.

    Attributes:
        wiring: 1, or -1 if more command lowers the sensor.
        limits: The end stops of a position sensor, or the readings at full speed of a speed sensor.
        crossing: The steps that a position takes from one stop to the other, at full command.
        inertia: The share of its speed that it keeps from one step to the next.
        breakaway: The share of full speed that it has as soon as it leaves the dead band.
    """

    motor: str
    sensor: str
    bounds: tuple[float, float]
    dead_band: tuple[float, float]
    wiring: int
    gives_speed: bool
    limits: tuple[float, float]
    crossing: float
    inertia: float
    breakaway: float
    noise: float
    interlock: Interlock | None

    @property
    def span(self) -> float:
        return self.limits[1] - self.limits[0]

    def pull(self, command: float) -> float:
        """The speed that a command leads to, as a share of full speed."""
        side = int(command > self.dead_band[1]) - int(command < self.dead_band[0])
        if not side:
            return 0.0
        edge, bound = self.dead_band[side > 0], self.bounds[side > 0]
        past = (command - edge) / (bound - edge)
        return self.wiring * side * (self.breakaway + (1 - self.breakaway) * past)


class RandomWorld:
    def __init__(self, axes: Sequence[Axis], rng: np.random.Generator) -> None:
        self.axes = axes
        self.values = {axis.sensor: sum(axis.limits) / 2 for axis in axes}
        self._speeds = dict.fromkeys(self.values, 0.0)
        self._rng = rng
        self._tick = 0

    def observe(self) -> Scene:
        readings = {
            axis.sensor: self.values[axis.sensor] + axis.noise * self._rng.standard_normal()
            for axis in self.axes
        }
        return Scene(self._tick, self._tick * _STEP, readings=readings)

    def apply(self, motors: Sequence[float]) -> None:
        before = dict(self.values)
        for axis, command in zip(self.axes, motors, strict=True):
            pull, lock = axis.pull(command), axis.interlock
            speed = pull + axis.inertia * (self._speeds[axis.sensor] - pull)
            locked = lock and lock.side * (before[lock.sensor] - lock.threshold) <= 0
            if locked or (pull == 0 and abs(speed) < 0.01):
                speed = 0.0
            if axis.gives_speed:
                value = speed * axis.span / 2
            else:
                free = before[axis.sensor] + speed * axis.span / axis.crossing
                value = min(max(free, axis.limits[0]), axis.limits[1])
                speed *= value == free
            self.values[axis.sensor], self._speeds[axis.sensor] = value, speed
        self._tick += 1


def random_world(seed: int) -> tuple[Robot, RandomWorld, tuple[Axis, ...]]:
    """Draw a robot of one to four axes, and give it with its world and the truth about it."""
    rng = np.random.default_rng([seed, 2])
    count = int(rng.integers(1, 5))
    axes: list[Axis] = []
    for motor, sensor in enumerate(rng.permutation(count)):
        axes.append(_draw_axis(f"m{motor}", f"s{sensor}", axes, rng))
    robot = Robot(
        name=f"random_{seed}",
        step=_STEP,
        motors={axis.motor: Motor(bounds=axis.bounds) for axis in axes},
        variables={f"s{index}": Sensor("reading") for index in range(count)},
    )
    return robot, RandomWorld(axes, rng), tuple(axes)


def _draw_axis(motor: str, sensor: str, earlier: list[Axis], rng: np.random.Generator) -> Axis:
    most, span = (10 ** rng.uniform(-2, 3, 2)).tolist()
    bounds = -most * rng.uniform(0.6, 1), most
    gives_speed = rng.random() < 0.3
    low = -span / 2 if gives_speed else span * rng.uniform(-2, 1)
    gates = [axis for axis in earlier if not axis.gives_speed]
    interlock = None
    if gates and rng.random() < 0.4:
        gate = gates[rng.integers(len(gates))]
        threshold = gate.limits[0] + gate.span * rng.uniform(0.2, 0.8)
        interlock = Interlock(gate.sensor, threshold, int(rng.choice([-1, 1])))
    return Axis(
        motor=motor,
        sensor=sensor,
        bounds=bounds,
        dead_band=(bounds[0] * rng.uniform(0.1, 0.6), bounds[1] * rng.uniform(0.1, 0.6)),
        wiring=int(rng.choice([-1, 1])),
        gives_speed=gives_speed,
        limits=(low, low + span),
        crossing=rng.uniform(15, 60),
        inertia=rng.uniform(0, 0.7),
        breakaway=rng.uniform(0.1, 0.3) * (rng.random() < 0.3),
        noise=span * rng.uniform(0, 0.003) * (rng.random() < 0.5),
        interlock=interlock,
    )
