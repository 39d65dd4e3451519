"""`bench safety`: the fence in one loop, then every failure, and learning, on the stand-in."""

from importlib.util import find_spec

from qual_learner.bench.framework import Options, Result, Table, Target
from qual_learner.bench.safety_fence import DURATION, ROBOTS, try_to_escape

LESSONS = (
    "learning the ball, TwistStamped",
    "learning the ball, plain Twist",
    "learning from odometry",
)

_REAL_TIME_CASES = ("faults", "deaths", "link", *LESSONS)


def run(options: Options) -> Result:
    result = _fence(options) if options.wants("fence") else Result()
    cases = [case for case in _REAL_TIME_CASES if options.wants(case)]
    if options.quick and not options.only:
        return result
    if cases and not has_ros():
        return result + Result(targets=[needs_ros(f"stand-in: {case}") for case in cases])
    if cases:
        from qual_learner.bench import safety_learning, safety_stops

        result += safety_stops.measure(options) + safety_learning.measure(options)
    return result


def has_ros() -> bool:
    return bool(find_spec("rclpy") and find_spec("qual_learner.msg"))


def needs_ros(name: str) -> Target:
    return Target(name, "", "not run: needs ROS 2", False)


def _fence(options: Options) -> Result:
    outcomes = options.map(try_to_escape, options.seed_range(1000), "fence")
    rows = []
    for robot in ROBOTS:
        if runs := [outcome for outcome in outcomes if outcome.robot == robot]:
            clear = min(run.clear for run in runs)
            rows.append(
                (
                    robot,
                    len(runs),
                    sum(run.turns for run in runs),
                    sum(run.faults for run in runs),
                    min(run.inside for run in runs),
                    clear if clear < float("inf") else None,
                )
            )
    headers = "Robot", "Runs", "Turned back", "Faults", "Least room, fence (m)", "Ball (m)"
    note = (
        f"Each run is {DURATION:g} s. Room is between the body and the fence, and beyond the "
        "ball's clearance, by the true pose."
    )
    escapes = sum(outcome.inside < 0 for outcome in outcomes)
    touches = sum(outcome.clear < 0 for outcome in outcomes)
    return Result(
        [Table("The guard in one loop", headers, rows, note)],
        [
            Target("runs that left the fence", "0", f"{escapes} of {len(outcomes):,}", not escapes),
            Target("runs that came too near the ball", "0", f"{touches}", not touches),
        ],
    )
