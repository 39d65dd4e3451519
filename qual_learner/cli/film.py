"""qual_learner film ROBOT --out FILE.gif"""

import argparse
from pathlib import Path

from qual_learner.core.errors import InputError

_CLIPS, _FRAMES_IN_CLIP, _SPEED = 5, 16, 2  # the speed is in times real time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("robot", metavar="ROBOT", help="a built-in world's name, or its YAML file")
    parser.add_argument("--steps", type=int, default=3000, metavar="N", help="default: 3000")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.gif")


def main(args: argparse.Namespace) -> int:
    """Film clips of a run, closer together early on, when the model changes fastest."""
    from PIL.Image import Image
    from tqdm import tqdm

    from qual_learner.core.run_settings import RunSettings
    from qual_learner.core.steps import Step
    from qual_learner.report.activity import Activity
    from qual_learner.report.film import FRAME_TIME, draw_frame, write_film
    from qual_learner.session import Session
    from qual_learner.storage.runs.robot import robot_of
    from qual_learner.worlds import open_world

    settings = RunSettings(args.robot, seed=args.seed, steps=args.steps)
    robot = robot_of(settings)
    if not robot.objects:
        raise InputError(f"{args.robot} has no objects to draw. Film a world such as baby or ball.")
    if args.out.suffix.lower() != ".gif" or not args.steps:
        raise InputError("expected --out to end in .gif, and --steps to be 1 or more.")
    stride = max(1, round(_SPEED * FRAME_TIME / robot.step))
    last_start = max(0, args.steps - stride * _FRAMES_IN_CLIP)
    starts = (round(last_start * (clip / (_CLIPS - 1)) ** 1.5) for clip in range(_CLIPS))
    filmed = {start + 1 + stride * frame for start in starts for frame in range(_FRAMES_IN_CLIP)}
    activity = Activity()
    frames: list[Image] = []

    def take(step: Step) -> None:
        activity.add_scene(session.scene)
        activity.add_step(step)
        if (rows := len(session.trace)) in filmed:
            frames.append(draw_frame(robot, session.model, activity, rows))
        progress.update()

    with open_world(settings, robot) as world, tqdm(total=args.steps, disable=None) as progress:
        session = Session(robot, world, seed=args.seed)
        model = session.run(args.steps, on_step=take)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    write_film([*frames, draw_frame(robot, model, activity, args.steps)], args.out)
    print(f"Wrote {args.out}.")
    return 0
