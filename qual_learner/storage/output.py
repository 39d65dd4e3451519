"""Writing one output file without losing anything."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from qual_learner.core.errors import InputError


def prepare_output(path: Path, suffix: str, inputs: Iterable[Path]) -> None:
    """Before any long work: refuse to overwrite an input or a file of another kind."""
    if path.is_dir():
        raise InputError(
            f"--out {path}: this is a folder. Name a file, such as {path}/out{suffix}."
        )
    if path.is_file():
        if any(given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"--out {path}: this is one of the inputs. Name another file.")
        if path.suffix != suffix and path.stat().st_size:
            raise InputError(f"--out {path}: it exists and is no {suffix} file. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file so that a reader, or a crash, sees either the old one or the new, whole."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    if path.exists() and not path.is_file():  # a pipe or a terminal must not be replaced
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: can't be written: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)
