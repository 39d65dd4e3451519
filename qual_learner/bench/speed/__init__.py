"""Computing time and memory, through every interface, beside the peers."""

from dataclasses import replace
from importlib import import_module

from qual_learner.bench.framework import Options, Result

# Each is a module here, with `measure(options) -> Result`. `--only` picks among them.
_PARTS = ("rules", "tree", "graph", "latency", "tracker", "reading", "interfaces")


def run(options: Options) -> Result:
    parts = (part for part in _PARTS if options.wants(part))
    whole = replace(options, only=())
    results = (import_module(f"{__name__}.{part}").measure(whole) for part in parts)
    return sum(results, Result())
