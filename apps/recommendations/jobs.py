from collections.abc import Callable
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
import polars as pl
from django.db import transaction

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import rows
from apps.datasets.models import Dataset, Person
from apps.jobs.kinds import Outcome, attach_file, commit_result, job_kind
from apps.jobs.models import Job
from apps.jobs.services import submit
from apps.jobs.subtasks import map_over_workers
from apps.recommendations.services import LEFT_OUT, claimed_venues, named_lists
from apps.training.delta import apply_delta, read_delta
from apps.training.models import Run
from apps.training.serving import load_run, load_with_fallback, model_key, run_to_serve
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.recommend import Lists, LiveOverlay, Query, map_order, recommend_all
from locpromo.errors import Refusal
from locpromo.progress import Progress, part
from locpromo.spreadsheets import to_spreadsheet
from locpromo.storage import scratch_folder

PEOPLE_IN_A_PART = 8192
FEWEST_PARTS = 4
COLUMN_TYPES = {"user_id": pl.String, "venue_id": pl.String, "score": pl.Float64}  # which their text would not show


@job_kind()
def recommend_to_everyone(
    job: Job, progress: Progress, k: int, model: str | None, spreadsheet: bool, unfiltered: bool = False
) -> Outcome:
    serving = load_with_fallback(run_to_serve(Dataset.objects.get(jobs=job)))
    run = serving.run
    dataset = Dataset.objects.get(jobs=job)  # after the run, so that it is at least as new
    people = rows.read(Person, dataset)["number"].to_numpy()
    changed = dataset.version > run.data_version
    delta = read_delta(dataset, serving.network, run.data_version, run.high_water_marks) if changed else None
    order = map_order(serving.model(RECOMMEND, model), people)  # across parts too, or each would span the whole map
    inputs = {"run": run.pk, "model": model, "k": k, "people": people[order], "delta": delta}
    inputs |= {"claimed": claimed_venues(dataset), "unfiltered": unfiltered}
    bounds = np.linspace(0, len(people), max(FEWEST_PARTS, ceil(len(people) / PEOPLE_IN_A_PART)) + 1, dtype=int)
    pieces = map_over_workers(job, part(progress, 0, 0.9), set_up_ranking, inputs, list(pairwise(bounds.tolist())))
    progress(0.9, "Naming venues")
    back = np.argsort(order)
    lists = named_lists(dataset, people, Lists(*(np.concatenate(field)[back] for field in zip(*pieces, strict=True))))
    scope = ", private places included" if unfiltered else ""
    notes = [f"Some lists are short. {LEFT_OUT}"] if len(lists) < k * len(people) and not unfiltered else []
    with scratch_folder() as folder:
        if spreadsheet:
            path = to_spreadsheet(lists).save(folder, "recommendations")
        else:
            lists.write_csv(path := folder / "recommendations.csv")
        progress(0.99, "Saving the file")
        with transaction.atomic():
            record(Action.EXPORT, by=job.created_by, subject=dataset, detail=f"Recommendations for everyone{scope}.")
            outcome: Outcome[None] = commit_result(
                job, Outcome(f"Made lists for {lists['user_id'].n_unique():,} people{scope}.", notes)
            )
            attach_file(job, path)  # only now, so that a job which an erasure has cancelled stores no file
    return outcome


def set_up_ranking(inputs: dict[str, Any]) -> Callable[[list[int], Progress], Lists]:
    if not (run := Run.objects.filter(pk=inputs["run"]).first()):
        raise Refusal("The models have just been replaced. Try again.")
    model = load_run(run).model(RECOMMEND, inputs["model"])
    live = inputs["delta"] and apply_delta(LiveOverlay(model.network), inputs["delta"])
    query = Query(k=inputs["k"], claimed=inputs["claimed"], unfiltered=inputs["unfiltered"])
    return lambda span, progress: recommend_all(model, inputs["people"][slice(*span)], query, live, progress)


def start_lists(
    *,
    dataset: Dataset,
    user: User | None,
    k: int,
    model: str | None = None,
    unfiltered: bool = False,
    spreadsheet: bool = False,
) -> Job:
    """No user is the command line, which runs the job itself."""
    model_key(run_to_serve(dataset), RECOMMEND, model)  # refuse now what the job would refuse later
    parameters = {"k": k, "model": model, "unfiltered": unfiltered, "spreadsheet": spreadsheet}
    title = f"Recommend to all of {dataset}"
    return submit(recommend_to_everyone, parameters, title=title, user=user, dataset=dataset, foreground=user is None)


def take_lists(job: Job) -> pl.DataFrame:
    """A finished job's lists. Its file goes, since each call of a command would otherwise leave one for a week."""
    with job.file.open("rb") as file:
        lists = pl.read_csv(file.read(), schema_overrides=COLUMN_TYPES)
    job.file.delete()
    return lists
