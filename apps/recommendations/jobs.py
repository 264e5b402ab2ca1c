from collections.abc import Callable
from itertools import pairwise
from math import ceil

import numpy as np
import polars as pl
from django.db import transaction

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import rows
from apps.datasets.models import Dataset, Person
from apps.jobs.kinds import attach_file, commit_result, job_kind
from apps.jobs.models import Job, Outcome
from apps.jobs.services import submit, submit_or_join
from apps.jobs.subtasks import map_over_workers
from apps.recommendations.services import LEFT_OUT, claimed_venues, named_lists
from apps.training.delta import Delta, read_delta
from apps.training.models import Run
from apps.training.naming import model_key
from apps.training.serving import load_run, load_with_fallback, run_to_serve
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.recommend import Lists, LiveOverlay, Query, map_order, recommend_all
from locpromo.engine.store import stored
from locpromo.errors import Refusal
from locpromo.progress import Progress, sub_progress
from locpromo.spreadsheets import to_spreadsheet
from locpromo.storage import scratch_folder

PEOPLE_IN_A_PART = 8192
FEWEST_PARTS = 4
COLUMN_TYPES = {"user_id": pl.String, "venue_id": pl.String, "score": pl.Float64}  # which their text would not show


@stored("ranking-inputs")
class RankingInputs:
    """What every worker that shares in the job starts from."""

    run_id: int
    model: str | None
    delta: Delta | None
    people: np.ndarray  # (people,) in map order
    k: int
    claimed: np.ndarray
    unfiltered: bool


@job_kind()
def recommend_to_everyone(
    job: Job, progress: Progress, k: int, model: str | None, spreadsheet: bool, unfiltered: bool = False
) -> Outcome[None]:
    """Make every person's list, shared among the workers, and attach them as one file."""
    serving = load_with_fallback(run_to_serve(Dataset.objects.get(jobs=job)))
    run = serving.run
    dataset = Dataset.objects.get(jobs=job)  # after the run, so that it is at least as new
    people = rows.read(Person, dataset)["number"].to_numpy()
    changed = dataset.version > run.data_version
    delta = read_delta(dataset, serving.network, run.data_version, run.high_water_marks) if changed else None
    order = map_order(serving.model(RECOMMEND, model), people)  # across parts too, or each would span the whole map
    inputs = RankingInputs(run.pk, model, delta, people[order], k, claimed_venues(dataset), unfiltered)
    bounds = np.linspace(0, len(people), max(FEWEST_PARTS, ceil(len(people) / PEOPLE_IN_A_PART)) + 1, dtype=int)
    pieces = map_over_workers(
        job, sub_progress(progress, 0, 0.9), set_up_ranking, inputs, list(pairwise(bounds.tolist()))
    )
    progress(0.9, "Naming venues")
    back = np.argsort(order)
    lists = named_lists(dataset, people, Lists(*(np.concatenate(field)[back] for field in zip(*pieces, strict=True))))
    scope = ", private places included" if unfiltered else ""
    notes = [f"Some lists are short. {LEFT_OUT}"] if len(lists) < k * len(people) and not unfiltered else []
    outcome = Outcome[None](f"Made lists for {lists['user_id'].n_unique():,} people{scope}.", notes)
    with scratch_folder() as folder:
        if spreadsheet:
            path = to_spreadsheet(lists).save(folder, "recommendations")
        else:
            lists.write_csv(path := folder / "recommendations.csv")
        progress(0.99, "Saving the file")
        with transaction.atomic():
            record(Action.EXPORT, by=job.created_by, subject=dataset, detail=f"Recommendations for everyone{scope}.")
            commit_result(job, outcome)
            attach_file(job, path)  # only now, so that a job which an erasure has cancelled stores no file
    return outcome


def set_up_ranking(inputs: RankingInputs) -> Callable[[list[int], Progress], Lists]:
    """Load the model on this worker, and return what ranks for a [start, stop] span of the people."""
    if not (run := Run.objects.filter(pk=inputs.run_id).first()):
        raise Refusal("The models have just been replaced. Try again.")
    model = load_run(run).model(RECOMMEND, inputs.model)
    live = inputs.delta.apply_to(LiveOverlay(model.network)) if inputs.delta else None
    query = Query(k=inputs.k, claimed=inputs.claimed, unfiltered=inputs.unfiltered)
    return lambda span, progress: recommend_all(model, inputs.people[slice(*span)], query, live, progress)


def start_lists(
    *,
    dataset: Dataset,
    user: User | None,
    k: int,
    model: str | None = None,
    unfiltered: bool = False,
    spreadsheet: bool = False,
    foreground: bool = False,
) -> Job:
    """Submit the job that makes everyone's lists. The caller runs a `foreground` one itself.

    A user who asks for the same spreadsheet again, as after Back, gets the first job while nothing has changed.
    """
    run = run_to_serve(dataset)
    model_key(run, RECOMMEND, model)  # refuse now what the job would refuse later
    parameters = {"k": k, "model": model, "unfiltered": unfiltered, "spreadsheet": spreadsheet}
    title = f"Recommend to all of {dataset}"
    if spreadsheet and user:
        state = run.pk, sorted(claimed_venues(dataset).tolist())
        job, _ = submit_or_join(
            recommend_to_everyone, parameters, title=title, user=user, dataset=dataset, state=state, needs_file=True
        )
        return job
    return submit(recommend_to_everyone, parameters, title=title, user=user, dataset=dataset, foreground=foreground)


def take_lists(job: Job) -> pl.DataFrame:
    """Read a finished job's lists and delete its file, which would otherwise stay for a week after each command."""
    with job.file.open("rb") as file:
        lists = pl.read_csv(file.read(), schema_overrides=COLUMN_TYPES)
    job.file.delete()
    return lists
