"""The names by which users choose among a run's models."""

from apps.training.models import Run
from locpromo.engine import catalogue
from locpromo.errors import Refusal


def model_labels(run: Run, task: str) -> dict[str, str]:
    """Map the names of the run's models for a task to their labels, the default first. Unknown ones are left out."""
    names = [catalogue.name_of(key) for key in run.facts if key in catalogue.MODELS and catalogue.task_of(key) == task]
    names.sort(key=lambda name: name != catalogue.DEFAULTS[task])
    return {name: catalogue.MODELS[f"{task}.{name}"].label for name in names}


def model_key(run: Run, task: str, name: str | None) -> str:
    """Return the full name of the model that `name` stands for, or of the default one."""
    names = list(model_labels(run, task))
    if name and name not in names:
        raise Refusal(f"{name} is not among the live {catalogue.TASKS[task].lower()} models: {', '.join(names)}.")
    return f"{task}.{name or names[0]}"
