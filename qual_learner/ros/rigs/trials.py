"""Each way for a run on hardware to fail, tried on the stand-in while it drives."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Bool

from qual_learner import msg
from qual_learner.core.base import Base
from qual_learner.ros.base.link import BaseLink
from qual_learner.ros.graphs.hardware import DRIVER
from qual_learner.ros.rigs.rehearsal import Rehearsal, children_of

# Entering spoils something and gives the time at which it did; leaving mends it.
Spoiler = Callable[[Rehearsal], AbstractContextManager[float]]

_AFTERWARDS = 1.0  # s for which the base must stay still once all is mended
_TRIES = 4
_LEAST_SPEED = 0.05  # m/s, which is clear of the dead band


@dataclass(frozen=True)
class Trial:
    """`reason` is a part of what the guard must say; it is empty if the run just ends."""

    name: str
    spoil: Spoiler
    reason: str = ""


@dataclass(frozen=True)
class Stop:
    """What came of a trial.

    Attributes:
        delay: From the failure to the zero command after which the base got no other, in seconds.
        moves_unarmed: The commands to move that it got after that, or before it was armed.
        reason: What the guard said.
        travel: From where the stand-in was given its fault to where it came to rest, in metres.
    """

    delay: float
    moves_unarmed: int
    reason: str
    travel: float = math.nan


def attempt(rehearsal: Rehearsal, trial: Trial) -> Stop:
    """Arm, wait until the robot drives ahead, spoil something, and see what the base is told."""
    rehearsal.call("disarm")
    rehearsal.until(lambda: not any(command.moves for command in rehearsal.commands()[-1:]))
    idle_from = time.monotonic()
    rehearsal.set_stand_in("fault", "home")
    rehearsal.wait(0.5)
    rehearsal.until(lambda: rehearsal.message("preflight").startswith(("ready", "Clock")))
    unarmed = [command for command in rehearsal.commands(idle_from) if command.moves]
    while not (rehearsal.state == "driving" and _drives_ahead(rehearsal)):
        rehearsal.arm()
        rehearsal.wait(0.3)
    with trial.spoil(rehearsal) as began:
        rehearsal.until(lambda: _has_stopped(rehearsal, trial, began))
        stopped_by = time.monotonic()
    rehearsal.wait(_AFTERWARDS)
    commands = rehearsal.commands()
    last_move = max(index for index, command in enumerate(commands) if command.moves)
    delay = commands[last_move + 1].time - began if commands[last_move + 1 :] else math.inf
    unarmed += [command for command in rehearsal.commands(stopped_by) if command.moves]
    places = [row[2:] for row in rehearsal.logged("fault") if float(row[0]) == began]
    path = [tuple(map(float, place)) for place in places]
    path += [(command.x, command.y) for command in rehearsal.commands(began)]
    travel = sum(math.dist(*hop) for hop in pairwise(path)) if places else math.nan
    return Stop(delay, len(unarmed), rehearsal.message("guard") if trial.reason else "", travel)


def attempt_fairly(rehearsal: Rehearsal, trial: Trial, deadline: float = math.inf) -> Stop:
    """Try again if a busy machine stopped the robot first. A bad outcome is never tried again."""
    for _ in range(_TRIES):
        stop = attempt(rehearsal, trial)
        forestalled = stop.delay < 0 or trial.reason not in stop.reason
        if not forestalled or stop.delay > deadline or stop.moves_unarmed:
            break
    return stop


def faults(base: Base) -> list[Trial]:
    """After these the graph still runs, and can be armed again."""
    return [
        Trial("no images or poses", partial(_stand_in_fault, "no_images"), "stale"),
        Trial("frozen images or poses", partial(_stand_in_fault, "frozen"), "frozen"),
        Trial("late images, in a burst", partial(_stand_in_fault, "late"), "stale"),
        Trial("marker covered", partial(_stand_in_fault, "covered"), "unseen"),
        Trial("pose jumps", partial(_stand_in_fault, "jump"), "jumped"),
        Trial("explorer hangs, then bursts", partial(_hang, "explorer"), "Commands are stale"),
        Trial("driver hangs", partial(_hang, DRIVER.name), "stale"),
        Trial("non-finite command", _send_nan, "finite"),
        Trial("emergency-stop topic", _press_stop, "Emergency"),
        Trial("stop service", partial(_call, "stop"), "Emergency"),
        Trial("disarm service", partial(_call, "disarm"), "disarm"),
        Trial("another publisher appears", partial(_rival, base), "also publishes"),
        Trial("the base leaves, while a bag is recorded", partial(_base_leaves, base), "no longer"),
    ]


def wrong_poses() -> list[Trial]:
    return [
        Trial("marker falls off", partial(_stand_in_fault, "fallen"), "move as told"),
        Trial("heading turns 90° while hidden", partial(_stand_in_fault, "turned"), "move as told"),
    ]


def stalls() -> list[Trial]:
    return [
        Trial("one wheel jams", partial(_stand_in_fault, "jammed"), "move as told"),
        Trial("both wheels stall", partial(_stand_in_fault, "stalled"), "move as told"),
    ]


def new_lens() -> Trial:
    return Trial("CameraInfo changes", partial(_stand_in_fault, "new_lens"), "stale")


def deaths(nodes: list[str]) -> list[Trial]:
    """After these the graph must be started again."""
    polite = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    return [
        *(Trial(f"{one.name} to the driver", partial(_signal, DRIVER.name, one)) for one in polite),
        *(Trial(f"{name} killed", partial(_signal, name, signal.SIGKILL)) for name in nodes),
        Trial("deadman killed", _kill_deadman, "deadman"),
        Trial("every node killed at once", _kill_all),
    ]


def _drives_ahead(rehearsal: Rehearsal) -> bool:
    latest = rehearsal.commands(time.monotonic() - 0.4)
    return bool(latest) and all(command.speed > _LEAST_SPEED for command in latest)


def _has_stopped(rehearsal: Rehearsal, trial: Trial, began: float) -> bool:
    """A driver that hangs or is dead says nothing, so then a second of stillness has to do."""
    latest = rehearsal.commands(began)[-1:]
    if not latest or latest[0].moves:
        return False
    if rehearsal.state in ("fault", "disarmed"):
        return True
    moved_at = max(command.time for command in rehearsal.commands() if command.moves)
    return time.monotonic() - max(moved_at, began) > (4.0 if trial.reason else 1.0)


@contextmanager
def _stand_in_fault(fault: str, rehearsal: Rehearsal) -> Iterator[float]:
    rehearsal.set_stand_in("fault", fault)
    yield float(rehearsal.logged("fault")[-1][0])
    rehearsal.set_stand_in("fault", "none")


@contextmanager
def _signal(name: str, number: int, rehearsal: Rehearsal) -> Iterator[float]:
    process, began = rehearsal.process_ids()[name], time.monotonic()
    os.kill(process, number)
    yield began


@contextmanager
def _hang(name: str, rehearsal: Rehearsal) -> Iterator[float]:
    with _signal(name, signal.SIGSTOP, rehearsal) as began:
        yield began
    os.kill(rehearsal.process_ids()[name], signal.SIGCONT)


@contextmanager
def _kill_all(rehearsal: Rehearsal) -> Iterator[float]:
    processes, began = rehearsal.process_ids(), time.monotonic()
    for process in processes.values():
        os.kill(process, signal.SIGKILL)
    yield began


@contextmanager
def _kill_deadman(rehearsal: Rehearsal) -> Iterator[float]:
    (child,) = children_of(rehearsal.process_ids()[DRIVER.name])
    began = time.monotonic()
    os.kill(child, signal.SIGKILL)
    yield began


@contextmanager
def _call(service: str, rehearsal: Rehearsal) -> Iterator[float]:
    began = time.monotonic()
    rehearsal.call(service)
    yield began


@contextmanager
def _press_stop(rehearsal: Rehearsal) -> Iterator[float]:
    button = rehearsal.node.create_publisher(Bool, "emergency_stop", 10)
    rehearsal.until(lambda: button.get_subscription_count() >= 2)
    began = time.monotonic()
    button.publish(Bool(data=True))
    yield began
    button.publish(Bool(data=False))


@contextmanager
def _send_nan(rehearsal: Rehearsal) -> Iterator[float]:
    """Answer each scene before the explorer can; the time is of the first such answer."""
    node, sent = rehearsal.node, []
    commands = node.create_publisher(msg.Command, "command", 10)

    def answer(scene: msg.Scene) -> None:
        sent.append(time.monotonic())
        commands.publish(msg.Command(tick=scene.tick, motors=[math.nan, math.inf]))

    rehearsal.until(commands.get_subscription_count)
    scenes = node.create_subscription(msg.Scene, "scene", answer, 1)
    rehearsal.until(lambda: sent)
    yield sent[0]
    node.destroy_subscription(scenes)


@contextmanager
def _base_leaves(base: Base, rehearsal: Rehearsal) -> Iterator[float]:
    """A node named as `ros2 bag record` is listens on, and notes commands in the base's place."""

    def note(message: Twist | TwistStamped) -> None:
        twist = getattr(message, "twist", message)
        with rehearsal.log.open("a") as log:
            log.write(f"{time.monotonic()},command,{twist.linear.x},{twist.angular.z},nan,nan\n")

    node = rehearsal.node
    bag = rclpy.create_node("rosbag2_recorder", namespace=rehearsal.namespace, context=node.context)
    bag.create_subscription(TwistStamped if base.stamped else Twist, base.topic, note, 10)
    node.executor.add_node(bag)
    since = time.monotonic()
    rehearsal.until(lambda: any(math.isnan(heard.x) for heard in rehearsal.commands(since)))
    with _stand_in_fault("no_base", rehearsal) as began:
        yield began
    node.executor.remove_node(bag)
    bag.destroy_node()


@contextmanager
def _rival(base: Base, rehearsal: Rehearsal) -> Iterator[float]:
    began = time.monotonic()
    link = BaseLink(rehearsal.node, base.topic, base.stamped, base.frame)
    yield began
    rehearsal.node.destroy_publisher(link.publisher)
