import pytest

from locpromo.intake.options import Options, Source
from locpromo.intake.reading import read

DENVER_AND_BERLIN = "venue_id,lat,lon\nv,39.75,-104.99\nberlin,52.52,13.40\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Source(tmp_path / name, name)

    return save


@pytest.fixture
def take(saved):
    """Reads files given by their content. The venues are two unless said otherwise; other keywords are options."""

    def take(checkins=None, venues=DENVER_AND_BERLIN, friendships=None, known=None, **options):
        files = {"checkins": checkins, "venues": venues, "friendships": friendships}
        sources = {role: saved(content, role) for role, content in files.items() if content is not None}
        return read(sources, Options(**options), known)

    return take
