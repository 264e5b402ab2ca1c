"""From a data set's rows to a run's stored models."""

from copy import copy
from dataclasses import replace
from uuid import uuid4

from apps.datasets.loading import load_network
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from apps.training import integrity
from apps.training.models import Run, code_signature
from locpromo import storage
from locpromo.engine import catalogue, store
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.ties import completed_ties, lacks_friend_list
from locpromo.engine.warmup import warm_up
from locpromo.errors import Refusal
from locpromo.progress import Progress, sub_progress
from locpromo.runtime.native import load_openmp


class NoCheckIns(Refusal):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(f"{dataset} has no check-ins to learn from.")


def fit_run(job: Job, dataset: Dataset, progress: Progress, random_seed: int, parameters: catalogue.Parameters) -> Run:
    """Fit the served models on all the data, and store them as a new run. It is not live yet."""
    of_earlier_attempt = Run.objects.filter(job=job)
    of_earlier_attempt.unservable().filter(deployment=None).delete()
    if run := of_earlier_attempt.first():
        return run
    dataset.refresh_from_db()
    run = Run(job=job, dataset=dataset, data_version=dataset.version, high_water_marks=dataset.high_water_marks)
    run.seed, run.parameters = random_seed, parameters
    build_files(run, progress)
    run.save()  # should this fail, it may yet have been committed, so the files are left for the sweep
    return run


def network_of(run: Run) -> Network:
    """Load the rows that the run is trained on: those up to its high-water marks, less whoever has been erased."""
    dataset = copy(run.dataset)
    dataset.high_water_marks = run.high_water_marks
    return load_network(dataset)


def build_files(run: Run, progress: Progress) -> None:
    """Fit the run's models, store them in a new folder, and describe them in its fields. The caller saves it."""
    progress(0, "Loading the data")
    run.built_at_version = run.dataset.version  # from before the rows are read, so that it vouches for no later erasure
    network = network_of(run)
    if not len(network.time):
        raise NoCheckIns(run.dataset)
    run.checkins, run.inferred_ties = len(network.time), None
    if lacks_friend_list(network):
        progress(0.03, "Inferring ties from visits together")
        network = network.with_friendships(*completed_ties(network))
        run.inferred_ties = network.friends.nnz // 2

    load_openmp()
    training, models = Training(network, run.seed), {}
    share = 0.85 / len(catalogue.SERVED)
    for index, key in enumerate(catalogue.SERVED):
        stage = sub_progress(progress, 0.05 + index * share, 0.05 + (index + 1) * share)
        stage(0, f"Fitting {catalogue.label_of(key)}")
        models[key] = catalogue.MODELS[key].train(replace(training, progress=stage), **run.parameters.get(key, {}))
    run.facts = {key: list(model.facts().items()) for key, model in models.items()}
    training.fitted.clear()

    progress(0.9, "Trying the models out")
    with storage.scratch_folder() as folder:
        store.save(models, folder)
        warm_up(store.load(folder))
        progress(0.97, "Saving the models")
        run.token, run.signature, run.checksums = uuid4(), code_signature(), integrity.checksums_of(folder)
        storage.put_folder(folder, run.folder)
    integrity.mark_verified(run)
