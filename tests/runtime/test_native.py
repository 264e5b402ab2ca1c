import json
import platform
import socket
import subprocess
import tarfile

import pytest

from locpromo.errors import Refusal
from locpromo.runtime import paths, programs


def test_geodjango_projects_a_point_with_the_wheels_libraries_alone(spawn):
    process = spawn("""
        import sys
        from django.conf import settings
        from locpromo.runtime.native import geo_libraries
        gdal, geos = geo_libraries()
        settings.configure(GDAL_LIBRARY_PATH=gdal, GEOS_LIBRARY_PATH=geos)
        from django.contrib.gis.geos import Point
        print(round(Point(1, 0, srid=4326).transform(3857, clone=True).x), "pyogrio" in sys.modules)
    """)
    assert process.stdout.read().split() == ["111319", "False"]


def test_the_database_tools_are_of_the_servers_version():
    version = subprocess.check_output([programs.program("pg_dump"), "--version"], text=True)
    assert f" {programs.POSTGRES_MAJOR}." in version


def test_a_failed_download_is_one_sentence_and_is_not_taken_for_an_install(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "cache", lambda: tmp_path / "cache")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for variable in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        with pytest.raises(Refusal, match=r"^Could not download [^\n]* check the connection [^\n]*$"):
            programs.prefix()
    assert not list((tmp_path / "cache").glob("*/.complete"))


def test_a_platform_with_no_postgis_is_told_so_and_still_gets_the_client_programs(tmp_path, monkeypatch):
    channel = tmp_path / "channel/noarch"
    channel.mkdir(parents=True)
    index = {"name": "postgresql", "version": f"{programs.POSTGRES_MAJOR}.0", "build": "0", "build_number": 0}
    with tarfile.open(channel / "postgresql-0-0.tar.bz2", "w:bz2") as package:
        for name, content in {"index": index, "paths": {"paths": [], "paths_version": 1}}.items():
            (tmp_path / name).write_text(json.dumps(content))
            package.add(tmp_path / name, f"info/{name}.json")
    (channel / "repodata.json").write_text(json.dumps({"packages": {"postgresql-0-0.tar.bz2": index}}))
    monkeypatch.setattr(paths, "cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(programs, "CHANNEL", channel.parent.as_uri())
    with pytest.raises(Refusal, match=rf"has no build of .*postgis.* on {platform.machine()}\).* set DATABASE_URL"):
        programs.prefix()
    assert programs.program("pg_dump").is_relative_to(tmp_path)
