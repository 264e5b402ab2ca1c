"""What the docs show of the measurements. A page asks for a block by its name:

<!-- figures: NAME -->
<!-- end -->
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.figures.bars import BarChart
from benchmarks.figures.measurements import DATA_FILE, ROOT, Measurements
from benchmarks.findings import span

PAGES = (ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/speed.md")
BLOCK = re.compile(r"(<!-- figures: ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
PUBLIC = ("foursquare-nyc", "gowalla-nyc", "gowalla-world")
NETWORKS = (*PUBLIC, "city", "region", "world")
SMALL_TO_LARGE = ("foursquare-nyc", "region", "world")
COLOURS = {"Learned": "ours", "locpromo": "ours", "LoCaTe": "paper", "LORE": "paper", "LORE alone": "paper"}
PRECISION, PER_SEED, IN_VENUE = "Precision at 10", "Followers per seed", ", within each venue"
BOTH, LORE_ALONE, ALS = "`train` and `recommend --all`", "LORE alone, fit and top 10 for everyone", "ALS"

Row = Sequence[str]


def render(data: Measurements) -> dict[Path, str]:
    """Return what each chart's file and each page should hold."""
    files = {DATA_FILE.with_name(f"{name}.svg"): chart.svg() for name, chart in _charts(data).items()}
    blocks = _accuracy_tables(data) | _speed_tables(data)
    blocks |= {f"{table} method": method for table, method in data.methods.items()}
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        files[page] = BLOCK.sub(lambda block: f"{block[1]}{blocks[block[2]]}\n{block[3]}", text)
    return files


def _charts(data: Measurements) -> dict[str, BarChart]:
    def accuracy(title: str, note: str, table: str, column: str, one_scale: bool = True) -> BarChart:
        rows = [row for row in data.rows(table) if not row.endswith(" alone")]  # LoCaTe's terms would crowd it
        panels = {network: [data.number(table, row, column, network) for row in rows] for network in PUBLIC}
        return BarChart(title, note, _coloured(rows), panels, "{:.3f}".format, one_scale)

    def times(network: str) -> list[float]:
        train, rank, als, lore = (
            data.number("commands", row, "seconds", network)
            for row in ("`train`", "`recommend --all`", ALS, LORE_ALONE)
        )
        return [train + rank, als, lore]

    higher = "Longer is better. Blue is locpromo's default, and orange is the paper's model."
    return {
        "recommendation": accuracy("New venues: precision at 10", higher, "recommendation", PRECISION),
        "influence": accuracy("Which friend follows: AUC", f"{higher} Chance is 0.5.", "influence", "AUC"),
        "backtest": accuracy(
            "Real followers per seed, over all venues",
            f"{higher} Each panel has its own scale.",
            "backtest",
            PER_SEED,
            one_scale=False,
        ),
        "training": BarChart(
            "Time to train, and then rank ten venues for everyone",
            "Shorter is better. Each panel has its own scale.",
            _coloured(["locpromo", ALS, "LORE alone"]),
            {network: times(network) for network in NETWORKS},
            span,
            one_scale=False,
        ),
    }


def _accuracy_tables(data: Measurements) -> dict[str, str]:
    def line(label: str, table: str, row: str, column: str, digits: int = 3) -> Row:
        return [label, *(f"{data.number(table, row, column, network):.{digits}f}" for network in PUBLIC)]

    def with_interval(label: str, table: str, row: str, column: str) -> Row:
        values = [data.value(table, row, column, network) for network in PUBLIC]
        return [label, *("{:.2f} ({:.2f}–{:.2f})".format(*v) if isinstance(v, list) else str(v) for v in values)]

    def best_other(table: str, column: str) -> Row:
        def best(network: str) -> str:
            others = {row: data.number(table, row, column, network) for row in data.rows(table) if row != "Learned"}
            name = max(others, key=others.__getitem__)
            return f"{others[name]:.3f} ({name})"

        return ["The best model besides the default", *map(best, PUBLIC)]

    influence = [("Average precision", 3), ("Predicted / actual followers", 2), ("AUC as in the paper", 2)]
    ties = "Inferred ties"
    return {
        "networks": _table(
            ["Network", "People", "Venues", "Check-ins", "Friendships", "Categories"],
            (_size(data, name, ("People", "Venues", "Check-ins", "Friendships", "Categories")) for name in PUBLIC),
        ),
        "headline recommendation": _table(
            ["New venues: precision at 10", *PUBLIC],
            [
                line("**locpromo's default**", "recommendation", "Learned", PRECISION),
                line("LORE, as locpromo serves it", "recommendation", "LORE", PRECISION),
                line("The most popular venues", "recommendation", "Popular", PRECISION),
                best_other("recommendation", PRECISION),
            ],
        ),
        "headline influence": _table(
            ["Which friend follows: AUC", *PUBLIC],
            [
                line("**locpromo's default**", "influence", "Learned", "AUC"),
                line("LoCaTe", "influence", "LoCaTe", "AUC"),
                line("The friend's recent activity", "influence", "Recent activity", "AUC"),
                best_other("influence", "AUC"),
            ],
        ),
        "recommendation": _table(
            ["", *PUBLIC],
            [
                *(
                    line(f"Recall at 10: {row}", "recommendation", row, "Recall at 10")
                    for row in ("Learned", "LORE", "Popular")
                ),
                line("Precision at 10 without filling: LORE", "recommendation", "LORE", "Precision without filling"),
            ],
        ),
        "influence": _table(
            ["", *PUBLIC],
            (
                line(f"{column}: {row}", "influence", row, column, digits)
                for column, digits in influence
                for row in ("Learned", "LoCaTe", "Constant")
            ),
        ),
        "backtest": _table(
            ["", *PUBLIC],
            [
                with_interval("Learned ÷ most friends, over all venues", "backtest", "Learned", "Against most friends"),
                with_interval(
                    "Learned ÷ most friends, within a venue", "backtest", "Learned", f"Against most friends{IN_VENUE}"
                ),
                line("Followers per seed within a venue: Learned", "backtest", "Learned", PER_SEED + IN_VENUE),
                line("Followers per seed within a venue: Regulars", "backtest", "Regulars", PER_SEED + IN_VENUE),
            ],
        ),
        "inferred-ties": _table(
            ["", *PUBLIC],
            [
                ["Ties found", *(str(data.value("inferred-ties", ties, "Ties", network)) for network in PUBLIC)],
                with_interval("Share of them that are real friendships", "inferred-ties", ties, "Precision"),
                line("Share of real friendships found", "inferred-ties", ties, "Recall"),
            ],
        ),
        "inferred-seeds": _table(
            ["", *PUBLIC],
            [
                *(line(f"{PER_SEED}: {row}", "inferred-seeds", row, PER_SEED) for row in data.rows("inferred-seeds")),
                with_interval("Inferred ties ÷ regulars, over all venues", "inferred-seeds", ties, "Against regulars"),
                with_interval(
                    "Inferred ties ÷ regulars, within a venue", "inferred-seeds", ties, f"Against regulars{IN_VENUE}"
                ),
            ],
        ),
    }


def _speed_tables(data: Measurements) -> dict[str, str]:
    def line(label: str, table: str, row: str, column: str, words: Callable[[float], str], networks: Row) -> Row:
        return [label, *(words(data.number(table, row, column, network)) for network in networks)]

    def cost(row: str, network: str) -> str:
        seconds, gib = (data.number("commands", row, column, network) for column in ("seconds", "GiB"))
        return f"{span(seconds)}, {gib:.1f} GiB"

    def against(row: str, peer: str, network: str) -> str:
        faster = data.value("seeding", row, f"times as fast as {peer}", network)
        if isinstance(faster, str):
            return faster.capitalize()
        share = data.number("seeding", row, f"share of {peer}'s followers", network)
        return f"{_times(data.number('seeding', row, f'times as fast as {peer}', network))}, {share:.1%}"

    def seeding(row: str) -> str:
        return _table(
            ["Network", row, "Against OPIM-C", "Against IMM"],
            (
                [
                    network,
                    span(data.number("seeding", row, "seconds", network)),
                    *(against(row, peer, network) for peer in ("OPIM-C", "IMM")),
                ]
                for network in NETWORKS
            ),
        )

    commands = ("`import`", "`train`", "`recommend --all`", "`evaluate`, the served models", "`export`")
    live = "Live check-ins, in batches of 2,000"
    return {
        "generated networks": _table(
            ["Network", "People", "Venues", "Check-ins", "Friendships"],
            (_size(data, name, ("People", "Venues", "Check-ins", "Friendships")) for name in NETWORKS[len(PUBLIC) :]),
        ),
        "against als": _table(
            ["Speed, as a multiple of ALS's", *NETWORKS],
            [
                line("locpromo's default", "commands", BOTH, "times as fast as ALS", _times, NETWORKS),
                line("LORE alone", "commands", LORE_ALONE, "times as fast as ALS", _times, NETWORKS),
            ],
        ),
        "commands": _table(
            ["Command", *SMALL_TO_LARGE], ([row, *(cost(row, name) for name in SMALL_TO_LARGE)] for row in commands)
        ),
        "http": _table(
            ["Request", *SMALL_TO_LARGE],
            [
                *(
                    line(row, "http", row, "p95 seconds", span, SMALL_TO_LARGE)
                    for row in data.rows("http")
                    if row != live
                ),
                line("Live check-ins taken in a second", "http", live, "a second", "{:,.0f}".format, SMALL_TO_LARGE),
            ],
        ),
        "seeding learned": seeding("10 seeds, learned chances"),
        "seeding deep": seeding("10 seeds, deep cascades"),
    }


def _size(data: Measurements, network: str, columns: Row) -> Row:
    return [network, *(f"{data.number('networks', 'Size', column, network):,.0f}" for column in columns)]


def _coloured(labels: Iterable[str]) -> dict[str, str]:
    return {label: COLOURS.get(label, "other") for label in labels}


def _times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,g}×"


def _table(headings: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows])
