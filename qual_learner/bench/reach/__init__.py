"""Reaching goals with learned models, and naming the rule that a broken robot no longer obeys."""

from qual_learner.bench.framework import Options, Result
from qual_learner.bench.reach import faults, goals


def run(options: Options) -> Result:
    result = goals.measure(options)
    return result + faults.measure(options) if options.wants("faults") else result
