"""The docs' Python examples run as they are written."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]


def examples(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def test_the_notebook_prints_five_seeds(capsys):
    exec(*examples("docs/architecture.md"), {})
    assert len(capsys.readouterr().out.splitlines()) == 5
