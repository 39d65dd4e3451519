"""Measuring computing time and memory."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# Runs a command line as `qual_learner` would, then reports on its own process.
_REPORTING_MAIN = """
import atexit, sys, time
from pathlib import Path
from qual_learner.cli.main import main

@atexit.register
def report():
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    packages = {name.partition(".")[0] for name in sys.modules}
    print("\\n", time.process_time(), peak, *packages, file=sys.stderr)

sys.exit(main(sys.argv[1:]))
"""


@dataclass(frozen=True)
class Cost:
    """What a whole process took, and the packages that it imported."""

    seconds: float
    megabytes: float
    packages: frozenset[str]


def least_seconds(*jobs: Callable[[], object], repeats: int = 3) -> list[float]:
    """Run the jobs in turn, several times over, and give the least CPU time of each."""
    least = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for place, job in enumerate(jobs):
            began = time.process_time()
            job()
            least[place] = min(least[place], time.process_time() - began)
    return least


def cost_of_command(*words: object) -> Cost:
    """Run `qual_learner WORDS...` in a process of its own. Memory is read from Linux's /proc."""
    command = [sys.executable, "-c", _REPORTING_MAIN, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(f"qual_learner {words[0]} failed: {done.stderr}")
    seconds, kilobytes, *packages = done.stderr.splitlines()[-1].split()
    return Cost(float(seconds), int(kilobytes) * 1024 / 1e6, frozenset(packages))
