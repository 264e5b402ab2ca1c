"""Draw the docs' charts and write their tables, from docs/figures/measurements.toml."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.figures.measurements import from_evaluation
from benchmarks.figures.writing import record, redraw


def main() -> None:
    """Take in any new evaluations, then redraw."""
    parser = argparse.ArgumentParser("python -m benchmarks.figures", description=__doc__)
    parser.add_argument(
        "evaluations", nargs="*", type=Path, help="NETWORK.json, as printed by `locpromo evaluate --format json`"
    )
    for path in parser.parse_args().evaluations:
        try:
            measured = from_evaluation(json.loads(path.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{path} cannot be read as the output of `locpromo evaluate --format json`: {error}")
        record(path.stem, measured)
    redraw()


if __name__ == "__main__":
    main()
