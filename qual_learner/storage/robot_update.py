"""A robot's file with some sections changed, and the others left as they were typed."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from qual_learner.core.records import to_plain


def updated_text(text: str, changes: Mapping[str, Mapping[str, Any]]) -> str:
    """Merge `changes` into the sections that they name. Comments outside those survive."""
    document = _merged(yaml.safe_load(text), to_plain(changes))
    root: Any = yaml.compose(text)
    spans = {key.value: (key.start_mark.index, _end(value)) for key, value in root.value}
    edited = text
    for section in sorted(changes, key=lambda name: spans.get(name, (-1, -1)), reverse=True):
        block = _dump({section: document[section]})
        if section in spans:
            start, end = spans[section]
            edited = edited[:start] + block.rstrip() + edited[end:]
        else:
            edited = f"{edited.rstrip()}\n\n{block}"
    with suppress(yaml.YAMLError):  # anchors, or a file in braces, can't be edited piecemeal
        if yaml.safe_load(edited) == document:
            return edited
    return _dump(document)


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _end(node: yaml.Node) -> int:
    """Where a value's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _end(node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _end(node.value[-1])
    return int(node.end_mark.index)


def _dump(document: object) -> str:
    return yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
