"""Fitted models on disk: a JSON manifest and one file of arrays, never a pickle."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np
import scipy.sparse as sp

from locpromo.errors import Refusal

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
ARRAYS = "arrays.npy"  # the bytes of every array, so that a loaded run holds one mapping and one descriptor
ALIGNMENT_BYTES = 64

Class = TypeVar("Class", bound=type)


class Incompatible(Refusal):
    """The files are whole, but this code would misread them. `difference` says how, for the log."""

    def __init__(self, difference: str) -> None:
        super().__init__("These models were trained by another version of locpromo. Train again.")
        self.difference = difference


class Layout(NamedTuple):
    """What the files and the code must agree on, for one class."""

    version: int
    fields: list[str]
    features: dict[str, list[str]]


_classes: dict[str, type] = {}
_layouts: dict[str, Layout] = {}


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def stored(tag: str, version: int = 1, **features: Iterable[str]) -> Callable[[Class], Class]:
    """Let a class be saved under `tag`, and loaded only by code that gives it the same layout.

    It becomes a frozen dataclass that compares by identity, unless it is a dataclass or a named tuple already.
    Each further keyword names the columns of something that it holds, in their order. Pass the very object that fixes
    that order. Raise `version` when a field or a feature keeps its name but changes its meaning.

    Fields hold arrays, CSR arrays, JSON scalars, other stored classes, and tuples and dicts of these.
    """

    def register(cls: Class) -> Class:
        if not issubclass(cls, tuple) and "__dataclass_fields__" not in vars(cls):
            dataclass(frozen=True, eq=False)(cls)
        _classes[tag] = cls
        columns = {block: list(names) for block, names in features.items()}
        _layouts[tag] = Layout(version, sorted(_field_names(cls)), columns)
        return cls

    return register


def _field_names(cls: Any) -> list[str]:
    return list(cls._fields) if issubclass(cls, tuple) else [each.name for each in fields(cls)]


def signature(modules: tuple[str, ...], *also: str) -> str:
    """Digest the format, the layouts of the classes in some imported modules or packages, and any other words."""
    layouts = {tag: _layouts[tag] for tag, cls in _classes.items() if cls.__module__.startswith(modules)}
    described = json.dumps([FORMAT_VERSION, layouts, also], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def save(value: Any, folder: Path) -> None:
    """Write `value` into `folder`. What several models share, such as their network, is written once."""
    tags = {cls: tag for tag, cls in _classes.items()}
    nodes: list[dict[str, Any]] = []
    numbers: dict[int, int] = {}
    arrays: list[np.ndarray] = []

    def describe(item: Any) -> dict[str, Any]:
        if isinstance(item, np.ndarray):
            if item.dtype.hasobject:
                raise ValueError("An array of Python objects cannot be stored.")
            arrays.append(item)
            header = np.lib.format.header_data_from_array_1_0(item)
            return {"array": len(arrays) - 1, **header}
        if isinstance(item, sp.csr_array):
            return {"csr": [encode(item.data), encode(item.indices), encode(item.indptr)], "shape": item.shape}
        if type(item) in tags:
            members = {name: encode(getattr(item, name)) for name in _field_names(type(item))}
            return {"class": tags[type(item)], "fields": members}
        if isinstance(item, tuple | list):
            return {"tuple": [encode(member) for member in item]}
        if isinstance(item, dict):
            return {"dict": {key: encode(member) for key, member in item.items()}}
        raise TypeError(f"{type(item).__name__} cannot be saved. Put `@stored` on its class.")

    def encode(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, str | int | float):
            return item
        if id(item) not in numbers:
            node = describe(item)
            numbers[id(item)] = len(nodes)
            nodes.append(node)
        return {"node": numbers[id(item)]}

    folder.mkdir(parents=True, exist_ok=True)
    root = encode(value)
    manifest = {
        "format": FORMAT_VERSION,
        "classes": {node["class"]: _layouts[node["class"]]._asdict() for node in nodes if "class" in node},
        "offsets": _write_arrays(arrays, folder / ARRAYS),
        "root": root,
        "nodes": nodes,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest))


def load(folder: Path) -> Any:
    """Read what `save` wrote, or raise `Incompatible`. Import the classes first.

    Arrays are memory-mapped, so processes share them. The mapping closes when the last of them is let go.
    """
    manifest = json.loads((folder / MANIFEST).read_text())
    _require_compatible(manifest)
    # Copy-on-write, since numba would compile every kernel again for read-only arrays. A memoryview, since SciPy
    # copies an array that it can tell to be a small part of a larger one.
    mapped = np.load(folder / ARRAYS, mmap_mode="c", allow_pickle=False).data
    built: list[Any] = []

    def decode(item: Any) -> Any:
        return built[item["node"]] if isinstance(item, dict) else item

    def build(node: dict[str, Any]) -> Any:
        if "array" in node:
            dtype, offset = np.lib.format.descr_to_dtype(node["descr"]), manifest["offsets"][node["array"]]
            flat = np.frombuffer(mapped, dtype, math.prod(node["shape"]), offset)
            return flat.reshape(node["shape"], order="F" if node["fortran_order"] else "C")
        if "csr" in node:
            return sp.csr_array(tuple(map(decode, node["csr"])), shape=tuple(node["shape"]))
        if "tuple" in node:
            return tuple(map(decode, node["tuple"]))
        if "dict" in node:
            return {key: decode(member) for key, member in node["dict"].items()}
        return _classes[node["class"]](**{name: decode(member) for name, member in node["fields"].items()})

    for node in manifest["nodes"]:  # members come before what holds them
        built.append(build(node))
    return decode(manifest["root"])


def _write_arrays(arrays: list[np.ndarray], path: Path) -> list[int]:
    """Write the arrays end to end, as one `.npy` array of bytes. Returns where each begins in it."""
    # Each is followed by some padding, and so is the last, since an empty file cannot be mapped.
    rooms = [(array.nbytes // ALIGNMENT_BYTES + 1) * ALIGNMENT_BYTES for array in arrays] or [ALIGNMENT_BYTES]
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (sum(rooms),)})
        start, offsets = file.tell(), np.cumsum([0, *rooms]).tolist()
        for array, offset in zip(arrays, offsets, strict=False):
            file.seek(start + offset)
            file.write(array.ravel(order="A").view(np.uint8).data)
        file.truncate(start + sum(rooms))
    return offsets[: len(arrays)]


def _require_compatible(manifest: dict[str, Any]) -> None:
    if manifest["format"] != FORMAT_VERSION:
        raise Incompatible(f"The files have format {manifest['format']}, and this code reads {FORMAT_VERSION}.")
    for tag, saved in manifest["classes"].items():
        if tag not in _layouts:
            raise Incompatible(f"This code has no class {tag}.")
        for part, expected in _layouts[tag]._asdict().items():
            if saved[part] != expected:
                raise Incompatible(f"{tag} was saved with {part} {saved[part]}, and this code has {expected}.")
