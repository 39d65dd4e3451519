"""Computing time and memory, through every interface, beside the peers."""

from dataclasses import replace
from importlib import import_module

from qual_learner.bench.framework import Options, Result

# Each is a module, `speed_NAME`, with `measure(options) -> Result`. `--only` picks among them.
_PARTS = ("rules", "tree", "graph", "latency", "tracker", "reading", "interfaces")


def run(options: Options) -> Result:
    parts = (part for part in _PARTS if options.wants(part))
    whole = replace(options, only=())
    results = (import_module(f"qual_learner.bench.speed_{part}").measure(whole) for part in parts)
    return sum(results, Result())
