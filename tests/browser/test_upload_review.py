import re

from playwright.sync_api import expect

from apps.datasets.models import Person
from tests.browser.test_main_job import upload


def test_a_column_stays_chosen_through_a_change_of_separator_and_the_import_agrees(open_as, cast, name, tmp_path):
    rows = f"user_id;wer;venue_id;time;lat;lon\ntill;a-{name};v;01/02/2024 10:00;39.7;-105.0\n"
    (tmp_path / "visits.csv").write_text(rows)
    page = open_as(cast.analyst)
    page.goto("/upload/?name=no/slashes")
    page.locator("input[type=file]").set_input_files(tmp_path / "visits.csv")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Data set")).to_have_accessible_error_message(re.compile("^A name has up to 60"))
    upload(page, name, [tmp_path / "visits.csv"])
    expect(page.get_by_label("Date order")).to_have_accessible_description(re.compile(r"Choose the date order\.$"))
    page.get_by_label("Date order").select_option("dmy")
    sample = page.get_by_role("group", name="How it will be read").get_by_role("table")
    expect(sample).to_contain_text("till")
    page.get_by_label("Person id").select_option("=wer")
    expect(sample).to_contain_text(f"a-{name}")

    page.get_by_label("Separator").select_option("comma")
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    page.get_by_label("Separator").select_option("semicolon")
    expect(sample).to_contain_text(f"a-{name}")
    expect(page.get_by_label("Person id")).to_have_value("=wer")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="Added 1 check-in")).to_be_visible()
    assert str(Person.objects.get(dataset__name=name)) == f"a-{name}"
