"""The main job through the command line. Times include starting the process and the database."""

import time
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.findings import Finding, as_fast, duration, span
from benchmarks.networks import Subject
from benchmarks.product import DATASET, Cost, Product

SETTLING_SECONDS = 10  # once healthy, the processes go on loading the models


def costing(work: str, cost: Cost) -> Finding:
    """Report a command's time and memory."""
    return Finding(
        work,
        f"{span(cost.seconds)}, {cost.gib:.1f} GiB",
        costs={"time": cost.seconds, "memory": cost.gib},
        figures={"seconds": cost.seconds, "GiB": cost.gib},
    )


def importing(product: Product, subject: Subject) -> Iterator[Finding]:
    """Time `import` beside a bare COPY, and then `export`."""
    product.run("datasets")  # creates the database
    cost = product.run(
        "import", DATASET, *(part for role, path in subject.files.items() for part in (f"--{role}", path))
    )
    bare = float(product.run(module="benchmarks.bare_copy").printed.read_text())
    alone, ratio = costing("`import`", cost), cost.seconds / bare
    yield replace(
        alone,
        peer=f"Bare COPY and indexes {span(bare)}",
        ratio=f"{ratio:.3g}× as long",
        figures={**alone.figures, "times as long as a bare COPY": ratio},
    )
    yield costing("`export`", product.run("export", DATASET, product.scratch / "exported"))


def training(product: Product, als: tuple[float, str]) -> Iterator[Finding]:
    """Time `train` and `recommend --all`, beside ALS's seconds and their description."""
    train, recommend = product.run("train", DATASET), product.run("recommend", DATASET, "--all", "--format", "csv")
    both = train.seconds + recommend.seconds
    yield costing("`train`", train)
    yield costing("`recommend --all`", recommend)
    als_seconds, als_in_words = als
    yield Finding(
        "`train` and `recommend --all`",
        span(both),
        als_in_words,
        as_fast(both, als_seconds),
        figures={"times as fast as ALS": als_seconds / both},
    )


def evaluating(product: Product) -> Iterator[Finding]:
    """Time `evaluate` on the served models."""
    served = [part for name in ("learned", "locate", "lore") for part in ("--model", name)]
    yield costing("`evaluate`, the served models", product.run("evaluate", DATASET, *served))


def starting(product: Product, venue_id: str) -> Iterator[Finding]:
    """Time how long commands and `up` take to start."""
    yield duration("`--help`", product.run("--help").seconds)
    with product.up():
        time.sleep(SETTLING_SECONDS)
        yield duration("`seeds`, with `up` running", product.run("seeds", DATASET, venue_id).seconds)
    with product.up() as (_, seconds):
        yield duration("A second `up`, until healthy", seconds)
