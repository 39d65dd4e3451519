"""qual_learner reach: drive a simulated robot to a goal with a learned model."""

import argparse
from contextlib import closing
from pathlib import Path

from qual_learner.core.errors import InputError
from qual_learner.core.run_settings import DESCRIPTIONS, RunSettings

_NOT_REACHED = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help=DESCRIPTIONS["robot"])
    add("--model", metavar="FILE", required=True, help="the model.json of a run of this robot")
    add("--goal", required=True, help="comparisons joined by 'and', such as 'b_x>1 and h_y<0'")
    add("--steps", metavar="N", type=int, help="give up after N steps (default 2000)")
    add("--seed", metavar="N", type=int, default=0, help="decides where everything starts")
    add("--out", metavar="DIR", required=True, help="the folder for trace.csv")


def main(args: argparse.Namespace) -> int:
    from qual_learner.core.steps import Step
    from qual_learner.plan.errand import USUAL_STEPS, Errand
    from qual_learner.plan.goal import parse_goal
    from qual_learner.reaching import reach, without_resets
    from qual_learner.storage.runs.folder import MODEL, TRACE, starting_model
    from qual_learner.storage.runs.robot import robot_of
    from qual_learner.storage.runs.trace_writer import TraceWriter
    from qual_learner.worlds import open_world

    if args.steps is not None and args.steps < 1:
        raise InputError(f"--steps: expected 1 or more, found {args.steps}.")
    if not args.model:
        raise InputError("--model: expected the path of a model.json.")
    settings = RunSettings(robot=args.robot, seed=args.seed, model=args.model)
    robot = without_resets(robot_of(settings))
    model = starting_model(settings, robot)
    goal = parse_goal(args.goal, robot.schema)
    folder = Path(args.out).expanduser()
    for name in (TRACE, MODEL):
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a {name}. Choose another folder.")

    told: set[str] = set()

    def narrate(step: Step, errand: Errand) -> None:
        writer.append(step)
        if not set(errand.plan) <= told:
            print(f"New plan, at step {errand.steps}:" if told else f"Plan for {goal}:")
            for number, stage in enumerate(errand.plan, start=1):
                print(f"  {number}. {stage}")
            told.update(errand.plan)
        last[:] = step.observation.sensors

    last: list[float] = []
    with open_world(settings, robot) as world:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(TraceWriter(folder / TRACE, robot.schema)) as writer:
            errand = reach(robot, world, model, args.goal, args.steps or USUAL_STEPS, narrate)
    readings = zip(robot.variables, last, strict=True)
    ending = ", ".join(f"{name} = {value:.4g}" for name, value in readings if name in goal.ranges)
    print(errand.verdict if errand.reached else f"Not reached. {errand.verdict}")
    print(f"Steps: {errand.steps:,}. At the end, {ending}. Wrote {folder / TRACE}.")
    return 0 if errand.reached else _NOT_REACHED
