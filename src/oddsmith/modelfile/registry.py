"""The fixed set of classes that a model file may name."""

import functools
import importlib
from collections.abc import Mapping

# Each package lists its `CLASSES` in `saved.py`, which is imported only when a file needs it.
# A file names a class as "package.Class", so moving or renaming one takes a migration.
PACKAGES = (
    "auto",
    "classifiers",
    "costs",
    "data",
    "decider",
    "distributions",
    "mixtures",
    "networks",
    "sequences",
    "theory",
    "trees",
)


def class_named(tag: str) -> type | None:
    package, _, name = tag.partition(".")
    return classes_of(package).get(name) if package in PACKAGES else None


def tag_of(kind: type) -> str | None:
    package = kind.__module__.removeprefix("oddsmith.").partition(".")[0]
    tag = f"{package}.{kind.__name__}"
    return tag if class_named(tag) is kind else None


@functools.cache
def classes_of(package: str) -> Mapping[str, type]:
    saved = importlib.import_module(f"oddsmith.{package}.saved")
    return {kind.__name__: kind for kind in saved.CLASSES}
