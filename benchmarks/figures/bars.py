"""Bar charts as SVG text. The same figures always give the same bytes, so a test can tell when a chart is stale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape

PANELS_ACROSS = 3
# In pixels:
MARGIN, TITLE_HEIGHT, LABEL_WIDTH = 16, 52, 124
PANEL_WIDTH, PANEL_HEADING, PANEL_GAP, LONGEST_BAR = 228, 26, 14, 166
ROW_HEIGHT, BAR_HEIGHT = 22, 15
# A chart brings its own background, so it can be read even where the page's theme is not the system's.
STYLE = """
svg { --back: #ffffff; --ink: #1f2328; --faint: #59636e; --ours: #0b62d6; --paper: #d9822b; --other: #a5aeb8; }
@media (prefers-color-scheme: dark) {
  svg { --back: #0d1117; --ink: #e6edf3; --faint: #9ba5b0; --ours: #58a6ff; --paper: #e3a04f; --other: #5c6672; }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink); }
.title { font-size: 15px; font-weight: 600; } .heading { font-weight: 600; } .note { fill: var(--faint); }
.back { fill: var(--back); } .ours { fill: var(--ours); } .paper { fill: var(--paper); } .other { fill: var(--other); }
"""


@dataclass(frozen=True)
class BarChart:
    """One panel of horizontal bars for each network. Bars start at zero."""

    title: str
    note: str
    colours: dict[str, str]  # each bar's label, in order, and its class in STYLE
    panels: dict[str, list[float]]  # each panel's heading, and a value for each bar
    in_words: Callable[[float], str]
    one_scale: bool = True  # otherwise each panel's longest bar fills it

    def svg(self) -> str:
        """Draw the chart."""
        panel_height = PANEL_HEADING + ROW_HEIGHT * len(self.colours) + PANEL_GAP
        width = 2 * MARGIN + LABEL_WIDTH + PANEL_WIDTH * PANELS_ACROSS
        height = MARGIN + TITLE_HEIGHT + panel_height * len(range(0, len(self.panels), PANELS_ACROSS))
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img">',
            f"<title>{escape(self.title)}</title><style>{STYLE}</style>",
            f'<rect class="back" width="{width}" height="{height}" rx="6"/>',
            _text(self.title, MARGIN, MARGIN + 14, "title"),
            _text(self.note, MARGIN, MARGIN + 34, "note"),
        ]
        for index, heading in enumerate(self.panels):
            down, across = divmod(index, PANELS_ACROSS)
            left, top = MARGIN + LABEL_WIDTH + across * PANEL_WIDTH, MARGIN + TITLE_HEIGHT + down * panel_height
            parts += self._panel(heading, left, top, labelled=across == 0)
        return "\n".join([*parts, "</svg>\n"])

    def _panel(self, heading: str, left: int, top: int, labelled: bool) -> Iterator[str]:
        values = self.panels[heading]
        largest = max(map(max, self.panels.values())) if self.one_scale else max(values)
        yield _text(heading, left, top + 16, "heading")
        for index, ((label, colour), value) in enumerate(zip(self.colours.items(), values, strict=True)):
            y, length = top + PANEL_HEADING + index * ROW_HEIGHT, max(1, round(LONGEST_BAR * value / largest))
            if labelled:
                yield _text(label, MARGIN, y + 12, "label")
            yield f'<rect class="{colour}" x="{left}" y="{y}" width="{length}" height="{BAR_HEIGHT}"/>'
            yield _text(self.in_words(value), left + length + 5, y + 12, "value")


def _text(words: str, x: int, y: int, style: str) -> str:
    return f'<text class="{style}" x="{x}" y="{y}">{escape(words)}</text>'
