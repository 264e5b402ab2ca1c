import subprocess
import sys

CALLER = """
from locpromo.engine.kernels import kernel
from trial.middle import inner

@kernel
def outer():
    return inner()
"""
CALLED = """
from locpromo.engine.kernels import helper

@helper
def inner():
    return {}
"""
NAMED = """
from typing import NamedTuple
from locpromo.engine.kernels import kernel

class {0}(NamedTuple):
    value: int

@kernel
def read(named):
    return named.value

def answer():
    return read({0}(7))
"""


def test_a_kernel_cached_for_a_named_tuple_survives_its_renaming(tmp_path):
    for name in ("Before", "After"):
        (tmp_path / "named.py").write_text(NAMED.format(name))
        subprocess.run(
            [sys.executable, "-B", "-c", "import named; assert named.answer() == 7"], cwd=tmp_path, check=True
        )


def test_a_kernel_is_cached_until_a_file_that_it_draws_on_changes(tmp_path):
    def answer_and_cache_hits():
        code = "from trial.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    package = tmp_path / "trial"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)
    (package / "middle.py").write_text("from trial.called import inner")
    (package / "called.py").write_text(CALLED.format(1))
    assert answer_and_cache_hits() == ["1", "0"]
    assert answer_and_cache_hits() == ["1", "1"]
    (package / "called.py").write_text(CALLED.format(2))
    assert answer_and_cache_hits() == ["2", "0"]
