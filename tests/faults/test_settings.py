"""What must hold before the product is deployed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from locpromo import bootstrap
from locpromo.errors import Refusal
from tests.support import Site

MANAGE = "import sys; from django.core.management import execute_from_command_line as run; run(sys.argv)"


def manage(home, *arguments, **settings):
    """With no servers started, which these commands do without."""
    env = Site(home, settings=settings | {"DJANGO_SETTINGS_MODULE": "locpromo.settings"}).env
    del env["DJANGO_ALLOW_ASYNC_UNSAFE"]  # the tests' own
    return subprocess.run([sys.executable, "-c", MANAGE, *arguments], env=env, capture_output=True, text=True)


def test_no_migration_is_missing(tmp_path):
    done = manage(tmp_path, "makemigrations", "--check", "--dry-run")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_deployment_check_is_clean_at_an_https_address(tmp_path):
    done = manage(tmp_path, "check", "--deploy", "--fail-level=WARNING", LOCPROMO_URL="https://promo.example.com")
    assert done.returncode == 0, done.stderr


def test_a_bucket_without_a_shared_secret_key_is_refused(tmp_path):
    settings = {"LOCPROMO_S3_BUCKET": "tests", "LOCPROMO_S3_ENDPOINT": "http://127.0.0.1:1"}
    assert "Set LOCPROMO_SECRET_KEY" in Site(tmp_path, settings=settings).call("serve", "web", "--supervised").stderr


def test_data_that_a_newer_release_has_migrated_is_refused():
    bootstrap.require_known([("jobs", "0001_initial")], "The database")
    with pytest.raises(Refusal, match="newer locpromo"):
        bootstrap.require_known([("jobs", "0001_initial"), ("jobs", "9999_future")], "The database")


def test_the_operators_page_names_every_setting():
    root = Path(__file__).parents[2]
    read = set(re.findall(r'"(LOCPROMO_\w+|\w+_URL)"', (root / "locpromo/settings.py").read_text()))
    assert "EMAIL_URL" in read
    assert read <= set(re.findall(r"`(\w+)`", (root / "docs/settings.md").read_text()))


def test_serve_without_servers_says_what_to_set(tmp_path):
    assert "Set DATABASE_URL and REDIS_URL" in Site(tmp_path).call("serve", "web").stderr
