"""Opening a rosbag2 or a ROS 1 bag, and making sense of its topics' types one by one.

rosbags' AnyReader refuses a whole bag for one type that it can't parse, or whose hash it
computes otherwise than ROS does. Here such a type costs only its own topic.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from qual_learner.core.errors import InputError

Reader = rosbag1.Reader | rosbag2.Reader


@contextmanager
def open_bag(path: Path) -> Iterator[Reader]:
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise InputError(
            "this folder has no metadata.yaml, so it is no rosbag2. Name the tables or the "
            ".mcap, .db3 or .bag files themselves."
        )
    is_ros1 = path.suffix.casefold() == ".bag" and not path.is_dir()
    try:
        with rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path) as reader:
            yield reader
    except (InputError, MemoryError):
        raise
    except Exception as error:  # SQLite, the decompressors and the parsers each raise their own
        raise InputError(_explain(path, error)) from error


def types_of(connection: Connection) -> Typestore:
    """The types that a topic's messages are made of. Raises TypesysError if they can't be read."""
    definition = connection.msgdef
    if definition.format == MessageDefinitionFormat.NONE:
        return _types_of_humble()  # bags have carried their own since the release after it
    store = get_typestore(Stores.EMPTY)
    if definition.format == MessageDefinitionFormat.MSG:
        store.register(get_types_from_msg(definition.data, connection.msgtype))
    else:
        files = filter(str.strip, re.split(r"={80}\nIDL: .*\n", definition.data))
        store.register({k: v for text in files for k, v in get_types_from_idl(text).items()})
    return store


def decoder(reader: Reader, types: Typestore) -> Callable[[bytes, str], Any]:
    return types.deserialize_ros1 if isinstance(reader, rosbag1.Reader) else types.deserialize_cdr


@cache
def _types_of_humble() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def _explain(path: Path, error: Exception) -> str:
    if isinstance(error, KeyError) and error.args == ("unknown",):
        return (
            "one of its topics was recorded without a definition of its type, and rosbags can't "
            "open such a bag. Copy the topics that you need with `ros2 bag convert`."
        )
    if path.is_file() and path.suffix not in (".bag", ".mcap", ".db3"):
        return "name the bag's folder, or a file that ends in .mcap, .db3 or .bag, in lower case."
    if re.search("[#?%]", str(path)) and (path.suffix == ".db3" or any(path.glob("*.db3"))):
        return "rosbags can't open an SQLite bag whose path has #, ? or % in it. Rename it."
    return (
        f"the bag is truncated or damaged ({str(error)[:200]}). Try `ros2 bag reindex`, "
        "`mcap recover` or `rosbag reindex`."
    )
