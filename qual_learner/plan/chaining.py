"""Chaining back from a goal, through the strata, to what the motors can do now."""

import math
from collections.abc import Mapping

from qual_learner.plan.goal import NoWay
from qual_learner.plan.means import Link, Means
from qual_learner.plan.routes import ANYWHERE, Box, Range, beyond, find_route, overlap

_WAYS = {1: "raise", -1: "lower"}

_OFF_CORNER = 0.15  # of the width of the face that is pushed


class Plan:
    """A plan from `place`. It is cheap, so it is made afresh at each step: no surprise outlives it.

    Attributes:
        targets: Where to steer the driven sensors now.
        stages: What is to be done, in order and in words. The first is under way.

    Raises:
        NoWay: The model rules the goal out, or lacks a rule that is needed.
    """

    def __init__(self, means: Means, goal: Box, place: Mapping[str, float]) -> None:
        self._means, self._place = means, place
        self.targets: Box = {}
        self.stages: list[str] = []
        self._pushing: Link | None = None
        self._in_contact = False
        # What depends on most goes first, since getting it may undo the rest.
        for name in sorted(goal, key=lambda name: -self._depth(name, ())):
            self._want(name, goal[name], ())
        if not self._in_contact:
            self._keep_clear()

    def _depth(self, name: str, chain: tuple[str, ...]) -> int:
        if name in chain:
            return 0
        drives = self._means.drives_of(name)
        if not drives:
            return 0 if self._means.mover_of(name) else len(self._place)
        needs = {need for drive in drives for need in drive.needs}
        return max((1 + self._depth(need, (*chain, name)) for need in needs), default=0)

    def _want(self, name: str, wanted: Range, chain: tuple[str, ...]) -> None:
        means, value = self._means, self._place[name]
        if name in chain:
            raise NoWay(f"Moving {name} needs {chain[-1]} to move first, and that needs {name}.")
        way = wanted.side_of(value)
        if math.isnan(value):
            way = math.isinf(wanted.high) - math.isinf(wanted.low)
            if (
                not way
                or name in means.driven
                or any(name in r.terms for r in means.model.relations)
            ):
                raise NoWay(f"{name} is not observed, and no rule brings it into view.")
        self._refuse_beyond_stop(name, wanted, way, f"{self._say(name, wanted)} is out of reach")
        if name in means.driven:
            self._drive(name, wanted, way, chain)
        elif means.mover_of(name) and (moved := means.in_mover_terms({name: wanted}, self._place)):
            self._want(means.mover_of(name), moved[means.mover_of(name)], (*chain, name))
        elif way:
            self._follow_links(name, wanted, way, chain)

    def _refuse_beyond_stop(
        self, name: str, wanted: Range, way: int, problem: str, is_risky: bool = False
    ) -> None:
        """What may lie just within a stop's range is worth a try, unless failing does harm."""
        if not (stop := self._means.stops.get((name, way))):
            return
        furthest = stop.value if is_risky else Range(stop.low, stop.high).end(way)
        if way * wanted.end(-way) >= way * furthest:
            raise NoWay(f"{problem}: {self._means.words.landmark(stop)} (landmark {stop.id}).")

    def _drive(self, name: str, wanted: Range, way: int, chain: tuple[str, ...]) -> None:
        means = self._means
        drive = means.drives.get((name, way))
        if means.is_level(name):
            # A speed lasts only while it is driven, and falls back to rest by itself.
            drive = means.drives.get((name, wanted.side_of(means.drives_of(name)[0].rest))) or drive
            if way and (wanted & Range(*means.sensing[name].span)).is_empty:
                raise NoWay(self._never_seen(name, way))
        elif way and not drive:
            raise NoWay(self._no_rule(name, way))
        for need, extent in drive.needs.items() if drive else ():
            self._want(need, self._inside(need, extent), (*chain, name))
        if not way and (self.targets.get(name, ANYWHERE) & wanted).is_empty:
            way = wanted.side_of(self.targets[name].nearest(self._place[name]))  # to come back
            drive = means.drives.get((name, way))
        if way:
            reason = f": {means.words.rule(drive.rule)}" if drive else ""
            self.stages.append(f"get {self._say(name, wanted)}{reason}")
        self._claim(name, wanted)

    def _claim(self, name: str, wanted: Range) -> None:
        """A wish that conflicts with an earlier one waits its turn."""
        shared = self.targets.get(name, ANYWHERE) & wanted
        if not shared.is_empty and not (self._pushing and name in self.targets):
            self.targets[name] = shared

    def _follow_links(self, name: str, wanted: Range, way: int, chain: tuple[str, ...]) -> None:
        links = self._means.links.get((name, way), [])
        if push := next((link for link in links if link.contact), None):
            self._push(push, name, wanted, way, chain)
            return
        usable = [link for link in links if link.source not in chain]
        ready = [link for link in usable if self._holds(link.needs)]
        if not usable:
            raise NoWay(self._no_rule(name, way))
        problem = None
        for link in ready or usable:
            try:
                self._follow(link, (*chain, name), bool(ready))
            except NoWay as no_way:
                problem = no_way
                continue
            self.stages.append(
                f"get {self._say(name, wanted)}: {self._means.words.rule(link.rule)}"
            )
            return
        raise NoWay(f"There is no way to {_WAYS[way]} {name}. {problem}")

    def _follow(self, link: Link, chain: tuple[str, ...], is_ready: bool) -> None:
        for need, extent in link.needs.items():
            if need != link.source or not is_ready:
                self._want(need, self._inside(need, extent), chain)
        if is_ready:
            onward = self._place[link.source] + link.direction * self._means.clearance(link.source)
            self._want(link.source, beyond(onward, link.direction), chain)

    def _push(self, push: Link, name: str, wanted: Range, way: int, chain: tuple[str, ...]) -> None:
        means, mover, heading = self._means, push.source, push.direction
        if any(not means.mover_of(need) for need in push.needs):
            raise NoWay(f"To {_WAYS[way]} {name}, {', '.join(push.needs)} must be steered first, "
                        "and no rule says how.")  # fmt: skip
        if (spot := means.in_mover_terms(push.needs, self._place)) is None:
            raise NoWay(f"To {_WAYS[way]} {name}, {', '.join(push.needs)} must be observed.")
        face, weights = spot.pop(mover).middle, means.relations[push.contact].weights
        seen = wanted & Range(*means.sensing[name].span)
        ends = sorted(face - (end - self._place[name]) * weights[1] / weights[0] for end in seen)
        task = f"To {_WAYS[way]} {name}"
        before = beyond(face + heading * means.sensing[mover].noise, -heading)
        for other, extent in (spot | {mover: before}).items():
            problem = f"{task}, it first needs {self._say(other, extent)}"
            side = extent.side_of(self._place[other])
            self._refuse_beyond_stop(other, extent, side, problem, is_risky=True)
        if seen.is_empty:
            raise NoWay(self._never_seen(name, way))
        problem = f"{task} so far, it needs {self._say(mover, beyond(ends[heading < 0], heading))}"
        self._refuse_beyond_stop(mover, Range(*ends), heading, problem)

        # A body that is pushed at its corner turns away.
        lanes = {other: self._inside(other, extent, _OFF_CORNER) for other, extent in spot.items()}
        behind = heading * (self._place[mover] - face) < means.width(push.contact) / 8
        lined_up = behind and self._holds(lanes)
        if not lined_up:
            stance = {other: lanes[other] & means.travel(other) for other in lanes}
            stance[mover] = before
            where = " and ".join(self._say(*item) for item in stance.items())
            self.stages.append(f"line up to push {name}, with {where}")
        self.stages.append(f"push until {self._say(name, wanted)}: {means.words.rule(push.rule)}")
        if self._pushing:
            return
        stages = len(self.stages)
        for other, extent in lanes.items():
            self._want(other, self._inside(other, extent), (*chain, name))
        del self.stages[stages:]
        # If it has turned all the same, the mover is already past where its face would be.
        sunk = heading * max(heading * (self._place[mover] - face), 0.0)
        onward = Range(ends[0] + sunk, ends[1] + sunk)
        self._claim(mover, onward if lined_up else self._waiting_spot(mover, face, heading))
        self._pushing, self._in_contact = push, lined_up

    def _waiting_spot(self, mover: str, face: float, heading: int) -> Range:
        near = self._means.travel(mover).nearest(face - heading * self._means.clearance(mover))
        return Range(*sorted((near, near - heading * self._means.speeds[mover])))

    def _keep_clear(self) -> None:
        """Go round whatever a push would move, by the first leg of a route."""
        means = self._means
        steerable = (box for box in means.obstacles if all(map(means.mover_of, box)))
        boxes = [box for shape in steerable if (box := means.in_mover_terms(shape, self._place))]
        if not boxes or not any(name in box for box in boxes for name in self.targets):
            return
        target = {name: self.targets[name] for box in boxes for name in box if name in self.targets}
        route = find_route(self._place, target, [self._sides(box) for box in boxes], means.speeds)
        if route is None:
            self.stages[:0] = ["push through what is in the way, as there is no way round"]
            return
        if len(route) > 1:
            way_round = ", then ".join(self._say(*item) for leg in route for item in leg.items())
            self.stages[:0] = [f"go round what is in the way, by {way_round}"]
        for name, extent in (overlap(*route[:2]) or {}).items():
            safe = extent.shrunk(means.clearance(name))
            low, high = map(safe.nearest, self.targets.get(name, ANYWHERE))
            if (extent & self.targets.get(name, ANYWHERE)).is_empty:
                spare = 2 * means.speeds[name]  # room to stop in, on the safe side
                low, high = safe & Range(low - spare, high + spare)
            elif low == high:
                low, high = extent & self.targets[name]
            self.targets[name] = Range(low, high)

    def _sides(self, obstacle: Box) -> list[Box]:
        """The half-spaces round an obstacle that the end stops leave room in."""
        means = self._means
        return [
            {name: self._inside(name, beyond(extent.end(way), way))}
            for name, extent in obstacle.items()
            for way in (-1, 1)
            if math.isfinite(extent.end(way))
            and way * (means.travel(name).end(way) - extent.end(way)) > -means.sensing[name].noise
        ]

    def _inside(self, name: str, extent: Range, share: float = 0.0) -> Range:
        """Stay clear of the ends, but leave an end stop in reach if there is no other room."""
        means = self._means
        if means.schema[name].values:
            return extent
        width = min(extent.high - extent.low, means.width(name))
        inner = extent.shrunk(max(means.clearance(name), share * width))
        room = means.travel(name).shrunk(means.clearance(name) / 4)
        return Range(min(inner.low, room.high), max(inner.high, room.low))

    def _holds(self, box: Box) -> bool:
        return all(extent.low <= self._place[name] <= extent.high for name, extent in box.items())

    def _say(self, name: str, extent: Range) -> str:
        low, high = (
            self._means.words.quantity(name, end) if math.isfinite(end) else "" for end in extent
        )
        if low and high:
            return f"{name} between {low} and {high}"
        return f"{name} above {low}" if low else f"{name} below {high}"

    def _no_rule(self, name: str, way: int) -> str:
        return f"No rule says what makes {name} {'rise' if way > 0 else 'fall'}. Explore further."

    def _never_seen(self, name: str, way: int) -> str:
        end = self._means.words.quantity(name, Range(*self._means.sensing[name].span).end(way))
        side = "above" if way > 0 else "below"
        return f"{name} was never seen {side} {end}, so no rule is known to hold there."
