from playwright.sync_api import expect

from apps.accounts.services import add_user


def test_a_rows_unsaved_edit_is_not_lost_by_saving_another(open_as, cast, name):
    edited, other = (add_user(username=f"a-{name}-{number}", role="owner") for number in (1, 2))
    page = open_as(cast.admin)
    page.goto("/accounts/", wait_until="networkidle")
    page.locator(f'[data-account="{edited}"]').get_by_label("Active").uncheck()
    page.get_by_label(f"Save {other}").click()
    expect(page.get_by_text(f"edits to {edited} are not saved")).to_be_visible()
    page.get_by_label(f"Save {edited}").click()
    expect(page.get_by_text(f"{edited} is an owner, and is shut out.")).to_be_visible()
