"""model.json: writing it atomically, and reading it with errors that name the key."""

import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from qual_learner.core.errors import InputError, suggest
from qual_learner.core.model import Model
from qual_learner.core.records import from_plain, to_plain
from qual_learner.core.rule_model import Landmark, RuleModel
from qual_learner.core.tree_model import TreeModel
from qual_learner.core.variables import Schema
from qual_learner.storage.law_checks import check_laws
from qual_learner.storage.model_checks import check_references
from qual_learner.storage.output import replacing

FORMAT = 2  # format 1 lacks only the laws, so it is read by the same code
MOST_BYTES = 64 * 2**20

_FIXED_KEYS = ("format", "landmarks", "rules", "strata", "tree", "envisionment")
# The file is flat: each learner's fields lie at the top level, under these keys.
_RULE_KEYS = {field.name: field.name for field in fields(RuleModel)}
_TREE_KEYS = {
    field.name if field.name in _FIXED_KEYS else f"tree_{field.name}": field.name
    for field in fields(TreeModel)
}
_OWN_KEYS = {field.name: field.name for field in fields(Model) if field.name not in _FIXED_KEYS}


def save_model(model: Model, path: str | Path) -> None:
    """Write a model. A reader, or a crash, sees either the old file or the new one, whole."""
    text = json.dumps(
        model_to_document(model),
        indent=1,
        ensure_ascii=False,
        allow_nan=False,
        default=lambda numpy_scalar: numpy_scalar.item(),
    )
    with replacing(Path(path)) as file:
        file.write(text + "\n")


def as_model(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def load_model(path: str | Path) -> Model:
    """Read a model file, or that of a run's folder, and check that its parts fit together."""
    path = Path(path, "model.json") if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the model.json that `run` or `learn` wrote.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: a model file is at most {MOST_BYTES // 2**20} MB.")
    try:
        return model_from_document(json.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Give a whole model.json, as `run` or `learn` wrote it."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{path}: not a model: it is not UTF-8 JSON of ordinary depth. "
            "Give the model.json that `run` or `learn` wrote."
        ) from None


def model_to_document(model: Model) -> dict[str, Any]:
    """Lay a model out as the file has it, the fixed fields first."""
    document: dict[str, Any] = dict.fromkeys(_FIXED_KEYS) | {"format": FORMAT}
    for part, keys in ((model.rules, _RULE_KEYS), (model.tree, _TREE_KEYS), (model, _OWN_KEYS)):
        document |= {key: to_plain(getattr(part, name)) for key, name in keys.items()}
    by_variable: dict[str, list[Any]] = {name: [] for name in model.schema.names}
    for landmark in document["landmarks"]:
        by_variable[landmark.pop("variable")].append(landmark)
    return document | {"landmarks": by_variable}


def model_from_document(document: object) -> Model:
    """The inverse of `model_to_document`."""
    if not isinstance(document, dict) or "format" not in document:
        raise InputError('not a model: it has no "format". Give what `run` or `learn` wrote.')
    _check_top_level(document)

    def part(keys: dict[str, str]) -> dict[str, Any]:
        return {name: document[key] for key, name in keys.items() if key in document}

    model = from_plain(Model, part(_OWN_KEYS))
    rules = from_plain(RuleModel, part(_RULE_KEYS) | {"landmarks": []})
    model = replace(
        model,
        rules=replace(rules, landmarks=_read_landmarks(document["landmarks"], model.schema)),
        tree=from_plain(TreeModel, part(_TREE_KEYS)),
    )
    check_references(model)
    check_laws(model)
    return model


def _check_top_level(document: dict[str, Any]) -> None:
    version = document["format"]
    if type(version) not in (int, float) or not version >= 1:
        raise InputError(f"format: expected 1 to {FORMAT}, found {repr(version)[:60]}.")
    if version > FORMAT:
        raise InputError(
            f"this model has format {version}, from a newer version of qual_learner; "
            f"this version reads formats 1 to {FORMAT}. Upgrade qual_learner."
        )
    known = [*_FIXED_KEYS, *_RULE_KEYS, *_TREE_KEYS, *_OWN_KEYS]
    for key in document:
        if key not in known:
            raise InputError(f"{key}: unknown key. {suggest(key, known)}")
    for key in _FIXED_KEYS:
        if key not in document:
            raise InputError(f"{key}: this key is required.")


def _read_landmarks(by_variable: object, schema: Schema) -> tuple[Landmark, ...]:
    if not isinstance(by_variable, dict):
        raise InputError("landmarks: expected a list for each variable, by its name.")
    for name, items in by_variable.items():
        if name not in schema.names:
            raise InputError(f"landmarks.{name}: no such variable. {suggest(name, schema.names)}")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InputError(f"landmarks.{name}: expected a list of landmarks.")
    return tuple(
        from_plain(Landmark, item | {"variable": name}, f"landmarks.{name}[{index}]")
        for name in schema.names
        for index, item in enumerate(by_variable.get(name, ()))
    )
