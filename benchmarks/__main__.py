"""Time locpromo beside its peers, and print a Markdown table. Run it on a machine that is otherwise idle."""

import argparse
import sys
from collections.abc import Iterator
from itertools import pairwise

from benchmarks import commands, recommending, serving
from benchmarks.figures.measurements import Key, Measurements, Value
from benchmarks.figures.writing import record, redraw
from benchmarks.findings import HEADING, Finding, duration, growth
from benchmarks.networks import SIZES, Subject
from benchmarks.product import fresh_product
from locpromo.errors import Refusal

PARTS = ("lore", "seeding", "training", "evaluating", "starting", "answering", "streaming", "crowding")
OVER_HTTP = {"answering": serving.answering, "streaming": serving.streaming, "crowding": serving.crowding}


def measure(subject: Subject, parts: set[str]) -> Iterator[Finding]:
    """Run the chosen parts on one network, and yield each finding as it is made."""
    network = subject.named_network.network
    als = recommending.als_seconds(network) if parts & {"lore", "training"} else (0, "")
    if als[0]:
        yield duration("ALS", als[0])
    if "lore" in parts:
        yield from recommending.lore(network, als)
    if "seeding" in parts:
        from benchmarks import seeding  # its peers are built from source

        yield from seeding.compare(network)
    if parts <= {"lore", "seeding"}:
        return
    with fresh_product() as product:
        yield from commands.importing(product, subject)
        if "training" in parts:
            yield from commands.training(product, als)
        else:
            product.run("train", commands.DATASET)
        if "evaluating" in parts:
            yield from commands.evaluating(product)
        if "starting" in parts:
            yield from commands.starting(product, subject.tables.checkins["venue_id"][0])
        if over_http := [part for name, part in OVER_HTTP.items() if name in parts]:
            with product.up() as (pid, _):
                site = serving.Site(product, subject, pid)
                for part in over_http:
                    yield from part(site)


def figures_of(findings: list[Finding], table: str | None = None) -> dict[Key, Value]:
    """Key the findings' numbers as the docs' data file does. Without a table, each goes to the one with its row."""
    data = Measurements.load()
    table_of = {row: name for name in ("commands", "http", "seeding") for row in data.rows(name)}
    return {
        Key(table or table_of[finding.work], finding.work, column): value
        for finding in findings
        if finding.work in table_of
        for column, value in finding.figures.items()
    }


def main() -> None:
    """Measure each network that is asked for, and then how the costs grow between the generated ones."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(SIZES), help="city, region, world, or a folder of files")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--record", action="store_true", help="put the figures in the docs")
    asked = parser.parse_args()
    print(HEADING)
    try:
        findings: dict[str, list[Finding]] = {}
        for name in asked.networks:
            subject, findings[name] = Subject.named(name), []
            for finding in measure(subject, set(asked.only)):
                findings[name].append(finding)
                print(finding.as_row(subject.name), flush=True)
            if asked.record:
                record(subject.name, figures_of(findings[name]))
        for smaller, larger in pairwise(name for name in SIZES if name in findings):
            data_ratio = SIZES[larger]["checkins"] / SIZES[smaller]["checkins"]
            grown = list(growth(findings[smaller], findings[larger], data_ratio))
            for finding in grown:
                print(finding.as_row(f"{smaller} to {larger}"))
            if asked.record and grown and (smaller, larger) in pairwise(SIZES):
                record(larger, figures_of(grown, "growth"))
        if asked.record:
            redraw()
    except Refusal as refusal:
        sys.exit(str(refusal))


if __name__ == "__main__":
    main()
