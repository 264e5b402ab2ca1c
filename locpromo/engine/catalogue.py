"""Both registries under one set of names: `influence.locate`, `recommend.lore` and so on."""

from collections.abc import Mapping
from typing import Any

from locpromo.engine import store
from locpromo.engine.fitting import Recipe
from locpromo.engine.influence import DEFAULT_INFLUENCE, INFLUENCE_MODELS
from locpromo.engine.recommend import DEFAULT_RECOMMENDER, RECOMMENDERS
from locpromo.errors import Refusal

INFLUENCE, RECOMMEND = "influence", "recommend"
TASKS = {INFLUENCE: "Influence", RECOMMEND: "Recommendation"}
DEFAULTS = {INFLUENCE: DEFAULT_INFLUENCE, RECOMMEND: DEFAULT_RECOMMENDER}
MODELS: dict[str, Recipe[Any]] = {
    **{f"{INFLUENCE}.{name}": recipe for name, recipe in INFLUENCE_MODELS.items()},
    **{f"{RECOMMEND}.{name}": recipe for name, recipe in RECOMMENDERS.items()},
}
SERVED = [key for key, recipe in MODELS.items() if recipe.served]
# Where the classes that models are made of are defined. Others, such as reports, are stored too but are in no run.
MODEL_MODULES = tuple(f"locpromo.engine.{name}" for name in ("influence", "recommend", "network", "trees"))

Parameters = dict[str, dict[str, float]]  # by model, then by parameter


def signature() -> str:
    """Digest what this code stores for the served models. A run that recorded another digest is outdated."""
    return store.signature(MODEL_MODULES, *sorted(SERVED))


def task_of(key: str) -> str:
    """Take `influence` from `influence.locate`."""
    return key.partition(".")[0]


def name_of(key: str) -> str:
    """Take `locate` from `influence.locate`."""
    return key.partition(".")[2]


def keys_named(name: str) -> list[str]:
    """List the models that a full name, a short name or a task's name stands for."""
    if keys := [key for key in MODELS if name in (key, name_of(key), task_of(key))]:
        return keys
    raise Refusal(f"There is no model called {name}. Choose from: {', '.join(dict.fromkeys(map(name_of, MODELS)))}.")


def checked_parameters(chosen: Mapping[str, Mapping[str, float]], among: list[str]) -> Parameters:
    """Check the chosen values, and put them under their models' full names. Defaults are left out."""
    parameters: Parameters = {}
    for name, values in chosen.items():
        keys = [key for key in keys_named(name) if key in among]
        if len(keys) != 1:
            raise Refusal(f"Parameters for {name} must name one of these models: {', '.join(among)}.")
        recipe = MODELS[keys[0]]
        defaults, settings = recipe.settings({}), recipe.settings(values)
        changed = {field: value for field, value in settings.items() if value not in (None, defaults[field])}
        if changed:
            parameters.setdefault(keys[0], {}).update(changed)
    return parameters


def label_of(key: str) -> str:
    """Label a model, with its task where the label alone would not tell two models apart."""
    label = MODELS[key].label
    shared = sum(recipe.label == label for recipe in MODELS.values()) > 1
    return f"{label} ({TASKS[task_of(key)].lower()})" if shared else label
