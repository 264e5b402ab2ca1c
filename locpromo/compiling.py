"""Compiling the kernels ahead of time, so that the first training does not wait for them."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

PEOPLE = 700  # enough that the learned models do not fall back


def compile_kernels() -> None:
    """Train and serve each served model once on an invented city, which leaves its kernels in the cache."""
    from locpromo.engine.catalogue import TASKS

    with ProcessPoolExecutor(len(TASKS), get_context("spawn")) as processes:  # numba compiles on one core
        list(processes.map(_exercise, TASKS))


def _exercise(task: str) -> None:
    from locpromo.demo import generate
    from locpromo.engine import catalogue
    from locpromo.engine.fitting import Training
    from locpromo.engine.frames import network_from_frames
    from locpromo.engine.warmup import warm_up
    from locpromo.runtime.native import load_openmp

    load_openmp()
    city = generate(people=PEOPLE)
    training = Training(network_from_frames(city.checkins, city.venues, city.friendships).network)
    warm_up(
        {key: catalogue.MODELS[key].train(training) for key in catalogue.keys_named(task) if key in catalogue.SERVED}
    )
