import os
import subprocess
import sys
from pathlib import Path

import pytest

from locpromo.runtime.tuning import NICENESS

GROUP = Path("/proc/self/autogroup")
PARENT = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"]
CHILD = [
    sys.executable,
    "-c",
    f"from locpromo.runtime.tuning import *; lower_priority(); lower_priority()"
    f"; print(os.nice(0), open('{GROUP}').read())",
]


@pytest.mark.skipif(not GROUP.exists(), reason="This system does not share time between sessions.")
@pytest.mark.parametrize(
    ("ancestors", "session_niceness"), [(PARENT, NICENESS), (PARENT + PARENT, 0)], ids=["worker", "worker in a shell"]
)
def test_a_lower_priority_holds_for_a_session_of_its_own_and_leaves_a_shells_alone(ancestors, session_niceness):
    # A new session, since the one that runs the tests may have any niceness, or no group at all.
    said = subprocess.check_output(ancestors + CHILD, start_new_session=True, text=True).split()
    assert (int(said[0]), int(said[-1])) == (max(os.nice(0), NICENESS), session_niceness)
