"""A whole run, from what the user asked for to its files."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from qual_learner.core.model import Model
from qual_learner.core.robot import Robot
from qual_learner.core.run_settings import RunSettings
from qual_learner.session import Session, start_explorer
from qual_learner.storage.runs.folder import earlier_trace, prepare, settle, starting_model
from qual_learner.storage.runs.recorder import Recorder
from qual_learner.storage.runs.robot import robot_of
from qual_learner.worlds import SeenByCamera, open_world


def prepare_run(given: Mapping[str, Any]) -> tuple[RunSettings, Robot]:
    """Check the settings that were given, before any process starts, and ready the folder."""
    settings, robot = _checked(given)
    return prepare(settings, robot), robot


def prepare_simulation(given: Mapping[str, Any]) -> tuple[RunSettings, Robot]:
    """Like `prepare_run`, and also check that there is a built-in or Gymnasium world."""
    settings, robot = _checked(given)
    with open_world(settings, robot):
        return prepare(settings, robot), robot


def run_in_one_loop(settings: RunSettings, robot: Robot) -> Model:
    """Run with prepared settings. However it ends, the files hold all that was learned."""
    model = starting_model(settings, robot)
    earlier = earlier_trace(settings, model)
    with (
        open_world(settings, robot) as world,
        closing(Recorder(settings, robot, model, earlier)) as recorder,
    ):
        seen = SeenByCamera(world, robot, settings) if settings.camera else world
        session = Session(robot, seen, settings.strategy, settings.seed, None, model, earlier)
        return session.run(settings.steps or None, recorder.record, recorder.use_model)


def _checked(given: Mapping[str, Any]) -> tuple[RunSettings, Robot]:
    settings = settle(given)
    robot = robot_of(settings)
    start_explorer(starting_model(settings, robot), settings.strategy, settings.seed)
    return settings, robot
