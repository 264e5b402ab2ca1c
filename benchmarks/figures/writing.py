"""Write new figures into the data file, and the data file into the docs."""

import sys

from benchmarks.figures.measurements import ROOT, Key, Measurements, Value
from benchmarks.figures.pages import render


def record(network: str, measured: dict[Key, Value]) -> None:
    """Put one network's new figures in the data file, and say which of its old ones remain."""
    data = Measurements.load()
    try:
        left = data.refresh(network, measured)
    except ValueError as error:
        sys.exit(str(error))
    data.save()
    for key in left:
        print(f"Not measured again on {network}: {' / '.join(key)}", file=sys.stderr)


def redraw() -> None:
    """Rewrite each chart and page that differs from the data file."""
    for path, text in render(Measurements.load()).items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"Wrote {path.relative_to(ROOT)}", file=sys.stderr)
