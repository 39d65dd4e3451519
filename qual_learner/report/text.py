"""A model in the terminal."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

from tabulate import tabulate

from qual_learner.core.model import Model
from qual_learner.core.tree_model import Tree
from qual_learner.core.wording import Wording, counted
from qual_learner.report import notation, tables
from qual_learner.report.findings import (
    SCREEN_COLUMNS,
    headline,
    laws,
    limits,
    main_findings,
    open_questions,
    ruled_out,
)
from qual_learner.report.sections import Section
from qual_learner.storage.model_file import as_model

# A name from a recording must not be able to steer the terminal.
_CONTROL_CODES = {code: "�" for code in (*range(32), *range(127, 160)) if code != ord("\n")}


def summarise(model: Model | str | Path, columns: int = SCREEN_COLUMNS) -> str:
    """The main findings, on one screen, with the strongest first. Lines wrap at `columns`."""
    model = as_model(model)
    sections, left_out = main_findings(model)
    blocks = [headline(model), *(_section(section, columns) for section in sections)]
    if left_out:
        blocks.append(f"And {counted(left_out, 'more finding')}.")
    return _joined(blocks)


def describe(model: Model | str | Path, contexts: bool = False) -> str:
    """The whole model, laid out like the papers' tables. `contexts` adds each rule's table."""
    model = as_model(model)
    words, tree = notation.words_for(model), model.tree.tree
    parts = {
        "Variables": _table(tables.variable_table(model)),
        "Landmarks": _table(tables.landmark_table(model)),
        "Rules": "\n".join(_rules(words, model, contexts)),
        "Sensors that are sums of others": "\n".join(map(words.relation, model.rules.relations)),
        "Qualitative tree": "\n".join(_tree(words, tree)),
        "Envisionment": _table(tables.state_table(model)) * notation.makes_claims(tree),
    }
    settings = "\n".join(f"{name}: {value}" for name, value in tables.settings(model).items())
    return _joined(
        [
            headline(model),
            *map(_section, laws(words)),
            _titled("The laws' estimates", _table(tables.estimate_table(model))),
            _section(limits(words)),
            *(_titled(title, body) for title, body in parts.items()),
            _section(ruled_out(words)),
            *map(_section, open_questions(model)),
            _titled("Settings", settings),
        ]
    )


def _joined(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)).translate(_CONTROL_CODES)


def _titled(title: str, body: str) -> str:
    return f"{title}\n{indent(body, '  ')}" if body else ""


def _section(section: Section, columns: int = SCREEN_COLUMNS) -> str:
    lines = [line for finding in section.findings for line in finding.lines(columns)]
    return "\n".join([section.title, *lines]) if lines else ""


def _table(table: tables.Table) -> str:
    if not table.rows:
        return ""
    return tabulate(
        [list(map(str, row)) for row in table.rows],
        table.columns,
        disable_numparse=True,
        colalign=["right" if numeric else "left" for numeric in table.numeric],
    )


def _rules(words: Wording, model: Model, contexts: bool) -> Iterator[str]:
    if not model.rules.rules:
        return
    yield notation.LEGEND
    for title, numbered in notation.rules_by_stratum(model):
        yield f"\n{title}"
        for number, rule in numbered:
            yield f"  R{number:<4}{rule.kind[0].upper()}  {notation.formula(words, rule)}"
            details = [words.sentence(rule)]
            if rule.history:
                details.append(f"Learned: {notation.learning_record(rule)}")
            if contexts and rule.context:
                details.append(_table(tables.context_table(words, rule)))
            yield indent("\n".join(details), " " * 10)


def _tree(words: Wording, tree: Tree) -> Iterator[str]:
    if not notation.makes_claims(tree):
        yield "It makes no claim." * bool(tree.nodes)
        return
    if notation.has_brief_signs(tree):
        yield notation.signs_legend(tree)
    if tree.delay:
        yield f"Each motion is paired with the command of {words.duration(tree.delay)} before."
    rows = list(_branches(words, tree, 0, "")) or [("always", _leaf(words, tree, 0))]
    width = max(len(test) for test, _ in rows)
    yield from (f"{test:{width}}  {leaf}".rstrip() for test, leaf in rows)


def _branches(words: Wording, tree: Tree, index: int, margin: str) -> Iterator[tuple[str, str]]:
    node = tree.nodes[index]
    for extent, child in notation.branches(node):
        fork, trunk = ("└─ ", "   ") if child == node.children[-1] else ("├─ ", "│  ")
        yield margin + fork + words.extent(extent), _leaf(words, tree, child)
        yield from _branches(words, tree, child, margin + trunk)


def _leaf(words: Wording, tree: Tree, index: int) -> str:
    node = tree.nodes[index]
    if node.children:
        return ""
    claim = words.behaviour(tree.sensors, node.behaviour.directions)
    support = notation.share_of(node, counted(node.count, "step"))
    signs = f"{node.behaviour.signs}  " if notation.has_brief_signs(tree) else ""
    return f"{signs}{claim}: {support}"
