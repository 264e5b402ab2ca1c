import gc
import json
import shutil
import subprocess
import sys
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

import locpromo
from locpromo.engine import catalogue, store
from locpromo.engine.network import Network


@pytest.fixture
def network():
    return Network.build(
        people=3,
        person=[1, 0, 1],
        venue=[0, 1, 1],
        time=[9, 5, 7],
        lat=[1, 2],
        lon=[3, 4],
        friendships=([0, 0], [1, 2]),
    )


def test_what_is_saved_comes_back_and_stays_shared(network, tmp_path):
    store.save({"a": network, "b": (network, "text", np.float32(0.5), None)}, tmp_path)
    loaded = store.load(tmp_path)
    assert loaded["b"] == (loaded["a"], "text", 0.5, None)
    assert loaded["a"].time.tolist() == [5, 7, 9]
    assert loaded["a"].friends.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert loaded["a"].categories.shape == (2, 0)


def test_arrays_of_any_shape_and_layout_come_back_as_they_were(tmp_path):
    grid = np.arange(24.0).reshape(4, 6)
    records = np.array([(1, 2)], [("a", "f4"), ("b", "f4")])
    arrays = grid, grid.T, grid[::2, 1::2], grid.T[::2], grid[:0], np.array(3), grid > 5, records
    store.save(arrays, tmp_path)
    for saved, loaded in zip(arrays, store.load(tmp_path), strict=True):
        assert (loaded.dtype, loaded.shape, loaded.tolist()) == (saved.dtype, saved.shape, saved.tolist())
        assert loaded.flags.aligned and loaded.flags.writeable


def test_a_value_with_no_array_comes_back(tmp_path):
    store.save({"k": 3}, tmp_path)
    assert store.load(tmp_path) == {"k": 3}


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(ValueError, match="Python objects"):
        store.save(np.array([object()]), tmp_path)


def test_a_loaded_model_holds_one_descriptor_and_copies_nothing(network, tmp_path):
    store.save(network, tmp_path)
    process = psutil.Process()
    gc.collect()
    before = process.num_fds()
    loaded = store.load(tmp_path)
    assert process.num_fds() == before + 1
    (mapping,) = (m for m in process.memory_maps(grouped=False) if m.path == str(tmp_path / store.ARRAYS))
    start, end = (int(address, 16) for address in mapping.addr.split("-"))
    for array in (loaded.time, loaded.points, loaded.visits.data, loaded.visits.indices, loaded.visits.indptr):
        assert start <= array.ctypes.data < end
    del loaded, array
    assert process.num_fds() == before


@pytest.mark.parametrize("change", [-1, 1])
def test_another_format_is_refused(network, tmp_path, change):
    store.save(network, tmp_path)
    manifest = tmp_path / store.MANIFEST
    manifest.write_text(json.dumps({"format": store.FORMAT_VERSION + change}))
    with pytest.raises(store.Incompatible, match="Train again"):
        store.load(tmp_path)


@pytest.fixture
def release(monkeypatch):
    """Declare a class as one release of the code would, in place of the release before."""

    def declare(tag="model", version=1, fields=("weights",), inputs=("near", "new")):
        monkeypatch.setattr(store, "_classes", {})
        monkeypatch.setattr(store, "_layouts", {})
        cls = make_dataclass("Model", fields)
        cls.__module__ = "locpromo.engine.recommend.model"
        return store.stored(tag, version, inputs=inputs)(cls)

    return declare


@pytest.mark.parametrize(
    "change",
    [
        {"tag": "renamed"},
        {"version": 2},
        {"fields": ["slopes"]},
        {"fields": ["weights", "bias"]},
        {"inputs": ["new", "near"]},
        {"inputs": ["near", "busy", "new"]},
        {"inputs": ["near", "novel"]},
    ],
    ids=str,
)
def test_a_model_that_does_not_match_the_code_is_refused(release, tmp_path, change):
    store.save(release()(np.ones(2)), tmp_path)
    signature = catalogue.signature()
    release()
    assert (store.load(tmp_path).weights.tolist(), catalogue.signature()) == ([1, 1], signature)
    release(**change)
    assert catalogue.signature() != signature
    with pytest.raises(store.Incompatible):
        store.load(tmp_path)


def test_the_signature_does_not_depend_on_what_else_a_process_stores(monkeypatch):
    before = catalogue.signature()
    monkeypatch.setattr(store, "_classes", dict(store._classes))
    store.stored("not a model")(make_dataclass("Report", ["rows"]))
    assert catalogue.signature() == before


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("recommend/learned/features.py", '"nearest_km", "home_km"', '"home_km", "nearest_km"'),
        ("recommend/learned/ranker.py", '"mainstream", "pace"', '"pace", "mainstream"'),
        ("influence/features.py", "last_km home_km", "home_km last_km"),
        ("influence/visit_model.py", '"days_out": 0.1,', '"idle_days": 0.1, "days_out": 0.1,'),
    ],
)
def test_moving_a_feature_in_the_source_changes_the_signature(tmp_path, file, old, new):
    package = Path(locpromo.__file__).parent
    shutil.copytree(package, tmp_path / "locpromo", ignore=shutil.ignore_patterns("__pycache__"))
    source = tmp_path / "locpromo/engine" / file
    source.write_text(source.read_text().replace(old, new))
    program = "from locpromo.engine import catalogue; print(catalogue.signature())"
    changed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip()
    assert len(changed) == len(catalogue.signature())
    assert changed != catalogue.signature()
