"""The Gazebo graph without `ros2 launch`, for benches and tests on machines that lack it.

Its one argument is a JSON object of run settings.
"""

import json
import signal
import sys

from qual_learner.core.errors import InputError
from qual_learner.ros.graphs.gazebo import gazebo_graph, gazebo_robot
from qual_learner.ros.graphs.graph import BAD_INPUT, RECORDER, obituary
from qual_learner.ros.graphs.processes import run_graph
from qual_learner.running import prepare_run


def main(text: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell's background job ignores SIGINT
        signal.signal(number, signal.default_int_handler)
    given = json.loads(text)
    try:
        settings, _ = prepare_run(
            {"camera": True} | given | {"robot": gazebo_robot(given["robot"])}
        )
        name, status = run_graph(gazebo_graph(settings))
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 0
    if (name, status) == (RECORDER, 0):
        return 0
    print(obituary(name, status, settings), file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
