"""Whether the stream of poses can be believed."""

import math
from dataclasses import replace

from qual_learner.control.fence import Fence
from qual_learner.core.angles import wrap
from qual_learner.core.steps import Pose, Scene

LONGEST_PAUSE = 2.0  # s for which the robot may be hidden, or its data stale
_LONGEST_HIDDEN_OBSTACLE = 10.0  # s; the robot itself hides a ball as it drives past
_SPEED_MARGIN = 1.5
_POSITION_NOISE = 3  # pose errors
_HEADING_NOISE = math.radians(25)


class PoseWatch:
    """Finds a lost object, a jump and a pose that is stuck. Times are local.

    Attributes:
        is_wrong: The latest pose jumped or is stuck.
        jumped: Some pose has jumped, since this was last cleared.
    """

    def __init__(self, name: str, fence: Fence, pose_error: float, timeout: float) -> None:
        self._name = name
        self._fence = fence
        self._pose_error = pose_error
        self._timeout = timeout
        self._changed_at = self._driving_since = -math.inf
        self.pose: Pose | None = None
        self.seen_at: dict[str, float] = {}
        self.jumped = self.is_wrong = False

    def see(self, scene: Scene, due: float, driving: bool) -> str:
        """Name what is wrong, if anything. `driving` is at a pace known to move the robot."""
        before, pose = self.pose, scene.poses.get(self._name)
        unseen_for = due - self.seen_at.get(self._name, due)
        self.seen_at.update(dict.fromkeys(scene.poses, due))
        self.pose, self.is_wrong = pose or before, False
        if not driving:
            self._driving_since = due
        if pose != before:
            self._changed_at = due

        if pose and before and self._is_jump(before, pose, unseen_for):
            self.jumped = self.is_wrong = True
            return (
                f"The robot's pose jumped by {math.dist(before[:2], pose[:2]):.2f} m and "
                f"{abs(math.degrees(wrap(pose.heading - before.heading))):.0f}°. Unless it was "
                "moved by hand, its poses are now wrong: mend that before arming again."
            )
        expected_from = max(self._changed_at, self._driving_since + self._fence.latency)
        if pose and due - expected_from > 0.7 * self._timeout:
            self.is_wrong = True
            return "The robot's pose is frozen: it is being driven, and not one digit changes."
        for name, seen_at in self.seen_at.items():
            patience = LONGEST_PAUSE if name == self._name else _LONGEST_HIDDEN_OBSTACLE
            if due - seen_at >= patience:
                return f"The {name} has been unseen for {patience:g} s."
        return ""

    def _is_jump(self, before: Pose, pose: Pose, elapsed: float) -> bool:
        fence = self._fence
        # An unseen robot has been stopped, so a long occlusion excuses no more than a short one.
        moving = _SPEED_MARGIN * min(elapsed, fence.latency + 2 * self._timeout)
        farthest = fence.top_speed * moving + _POSITION_NOISE * self._pose_error
        widest = fence.top_turn_rate * moving + _HEADING_NOISE
        return (
            math.dist(before[:2], pose[:2]) > farthest
            or abs(wrap(pose.heading - before.heading)) > widest
        )


def seen_from(origin: Pose, scene: Scene) -> Scene:
    """Express a scene in the frame of `origin`, leaving out any pose that is not finite."""
    cos, sin = math.cos(origin.heading), math.sin(origin.heading)
    poses = {}
    for name, pose in scene.poses.items():
        if math.isfinite(sum(pose)):
            dx, dy = pose.x - origin.x, pose.y - origin.y
            poses[name] = Pose(
                dx * cos + dy * sin, dy * cos - dx * sin, pose.heading - origin.heading
            )
    return replace(scene, poses=poses)
