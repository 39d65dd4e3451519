"""`bench safety`: the guard in one loop; then every failure, and learning, on the stand-in."""

from qual_learner import ros
from qual_learner.bench.framework import Options, Result, needs_ros
from qual_learner.bench.safety import fence, motion, whole_runs

LESSONS = (
    "learning the ball, TwistStamped",
    "learning the ball, plain Twist",
    "learning from odometry",
)

_REAL_TIME_CASES = ("faults", "wrong motion", "deaths", "link", *LESSONS, "free Gazebo")


def run(options: Options) -> Result:
    result = fence.measure(options) if options.wants("fence") else Result()
    result += motion.measure(options) + whole_runs.measure(options)
    cases = [case for case in _REAL_TIME_CASES if options.wants(case)]
    if options.quick and not options.only:
        return result
    if cases and not ros.is_available():
        return result + Result(targets=[needs_ros(f"stand-in: {case}") for case in cases])
    if cases:
        from qual_learner.bench.safety import free_gazebo, learning, stops

        result += stops.measure(options) + learning.measure(options)
        result += free_gazebo.measure(options) if options.wants("free Gazebo") else Result()
    return result
