"""Every form and button that changes something, with how to reach it and how to count its effect.

Each function makes what its action needs, and returns an `Action`. `world` has a trained `dataset`, `venue` and its
`owner`, an `admin`, and a `name` that nothing has yet.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Max

from apps.accounts.models import User
from apps.accounts.services import add_user, invite, issue_token
from apps.audit.models import Event
from apps.campaigns import till
from apps.campaigns.launch import fingerprint
from apps.datasets import uploads
from apps.datasets.jobs import export
from apps.datasets.models import Person, Upload
from apps.datasets.people import opt_out_id
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from apps.jobs.services import submit
from apps.operations.models import Alert
from apps.outbox.models import Message
from apps.schedules.services import set_schedule
from apps.venues import claims
from apps.venues.models import Claim
from tests.campaigns import launched, planned
from tests.towns import busiest, tables, trained

PASSWORD = "a long walk to the river"
CSV = b"user_id,venue_id,lat,lon,time\nnewcomer,cafe,39.7,-105,2024-03-02T08:00Z\n"
ACTIONS = {}  # by name: the route that it posts to, and its function


@dataclass
class Action:
    user: User | None
    page: str
    button: str  # a selector
    effects: Callable[[], int]  # how many times it has been done
    says: str  # a pattern, for the page that it ends on
    stale_says: str = ""  # a pattern, for a tab that was opened before it was done. Else `says`
    typed: dict[str, str] = field(default_factory=dict)  # by the field's name
    files: list[dict] = field(default_factory=list)
    makes_another: bool = False  # once its result has been seen, asking again is a new request, as for a new link


def posts_to(route):
    def register(function):
        ACTIONS[function.__name__] = route, function
        return function

    return register


def button(words):
    return f'button:text-is("{words}")'


def logged(action, actor):
    """Count an action by its entries in the audit log from now on, which must name who did it."""
    latest = Event.objects.aggregate(latest=Max("pk", default=0))["latest"]
    return Event.objects.filter(pk__gt=latest, action=action, actor=str(actor)).count


def account(world, **fields):
    return add_user(username=f"0-{world.name}", role="owner", **fields)  # the digit puts it on the list's first page


def account_with_password(world):
    user = account(world)
    user.set_password(PASSWORD)
    user.save()
    return user


def small_dataset(world):
    rows = tables([(f"ann-{world.name}", "cafe", "2024-03-02T08:00Z")], [("cafe", 39.7, -105.0, "Cafe", [])])
    return add_tables(name=world.name, tables=rows)[0]


def kept_upload(world):
    return uploads.save_upload(name=world.name, files=[SimpleUploadedFile("visits.csv", CSV)])


def pending_claim(world):
    return claims.ask_for(owner=account(world), venue=busiest(world.dataset)[9])


def form_for(path):
    return f'form[action="{path}"]'


@posts_to("accounts:sign-in")
def sign_in(world):
    user = account_with_password(world)
    signed_in = User.objects.filter(pk=user.pk, last_login__isnull=False).count
    typed = {"username": user.username, "password": PASSWORD}
    return Action(None, "/sign-in/", button("Sign in"), signed_in, "My venues", typed=typed)


@posts_to("accounts:sign-out")
def sign_out(world):
    user = account(world)

    def signed_out():
        return int(not any(s.get_decoded().get("_auth_user_id") == str(user.pk) for s in Session.objects.all()))

    return Action(user, "/account/", button("Sign out"), signed_out, "Sign in")


@posts_to("accounts:forgot")
def forget_password(world):
    user = account(world, email=f"{world.name}@example.com")
    mails = Message.objects.filter(to=user.email).count
    return Action(
        None, "/password/forgot/", button("Send the link"), mails, "no mail server", typed={"email": user.email}
    )


@posts_to("accounts:set-password")
def accept_invitation(world):
    user = account(world)
    link, typed = invite(user=user, by=world.admin), dict.fromkeys(("new_password1", "new_password2"), PASSWORD)
    effects = logged("password", user)
    return Action(None, link, button("Save and sign in"), effects, "My venues|was used already", typed=typed)


@posts_to("accounts:account")
def change_password(world):
    user = account_with_password(world)
    typed = {"old_password": PASSWORD} | dict.fromkeys(("new_password1", "new_password2"), f"{PASSWORD} and back")
    effects = logged("password", user)
    return Action(user, "/account/", button("Save password"), effects, "is saved", "old password was entered", typed)


@posts_to("accounts:account")
def make_token(world):
    user = account(world)
    effects = logged("token", user)
    return Action(user, "/account/", button("Make a token"), effects, "lp_", "that name already", {"name": "till"})


@posts_to("accounts:revoke-token")
def revoke_token(world):
    issue_token(user=(user := account(world)), name="till")
    return Action(user, "/account/", button("Revoke"), logged("token", user), "no longer works", "no longer there")


@posts_to("accounts:index")
def invite_someone(world):
    effects, typed = logged("role", world.admin), {"username": f"0-{world.name}"}
    return Action(world.admin, "/accounts/", button("Invite"), effects, "/password/", "already exists", typed)


@posts_to("accounts:change")
def change_role(world):
    row = form_for(f"/accounts/{account(world).pk}/")
    effects = logged("role", world.admin)
    return Action(
        world.admin, "/accounts/", f"{row} {button('Save')}", effects, "is an analyst", typed={"role": "analyst"}
    )


@posts_to("accounts:change")
def make_new_link(world):
    new_link = f"{form_for(f'/accounts/{account(world).pk}/')} {button('New link')}"
    effects = logged("password", world.admin)
    return Action(world.admin, "/accounts/", new_link, effects, "/password/", makes_another=True)


@posts_to("venues:ask")
def ask_for_venue(world):
    user, page = account(world), f"/directory/{world.dataset}/"
    ask = f'button[value="{busiest(world.dataset)[0].external_id}"]'
    return Action(user, page, ask, user.claims.count, "waiting for an admin")


@posts_to("venues:pin")
def drop_pin(world):
    user, typed = account(world), {"name": "Corner Café", "lat": "39.74", "lon": "-104.99", "note": "Opens in May"}
    page = f"/directory/{world.dataset}/pin/"
    return Action(user, page, button("Ask for approval"), user.claims.count, "waiting for an admin", typed=typed)


@posts_to("venues:withdraw")
def withdraw_request(world):
    claim = pending_claim(world)

    def withdrawn():
        return int(not Claim.objects.filter(pk=claim.pk).exists())

    return Action(claim.owner, "/", button("Withdraw"), withdrawn, "Start with your venue")


@posts_to("venues:decide")
def approve_request(world):
    approve = f"{form_for(f'/requests/{pending_claim(world).pk}/decide/')} {button('Approve')}"
    return Action(world.admin, "/requests/", approve, logged("ownership", world.admin), "is approved", "[Aa]pproved")


@posts_to("venues:decide")
def decline_request(world):
    decline = f"{form_for(f'/requests/{pending_claim(world).pk}/decide/')} {button('Decline')}"
    return Action(world.admin, "/requests/", decline, logged("ownership", world.admin), "is declined", "[Dd]eclined")


@posts_to("campaigns:launch")
def launch(world):
    page = f"/venues/{world.venue.pk}/launch/?k=4&plan={fingerprint(planned(world, k=4))}"
    effects, typed = logged("campaign", world.owner), {"offer": "A bun", "cap": "7"}
    return Action(world.owner, page, button("Launch"), effects, "A bun", "Already launched.*See the campaign", typed)


@posts_to("campaigns:end")
def end_campaign(world):
    page = launched(world).get_absolute_url()
    return Action(world.owner, page, button("End it now"), logged("campaign", world.owner), "has ended")


@posts_to("campaigns:till")
def redeem(world):
    campaign = launched(world)
    used, typed = campaign.codes.exclude(redeemed_at=None).count, {"code": str(campaign.codes.first())}
    return Action(world.owner, "/redeem/", button("Redeem"), used, r"Redeemed\s+A free bun", "already redeemed", typed)


@posts_to("campaigns:till")
def undo_redemption(world):
    code = till.redeem(code=launched(world).codes.first(), user=world.owner)
    undo = f'button[aria-label="Undo {code}"]'
    return Action(
        world.owner,
        "/redeem/",
        undo,
        logged("campaign", world.owner),
        "not done again",
        "undone already.*can be used again",
    )


@posts_to("campaigns:shared")
def take_friends_code(world):
    campaign = launched(world)
    taken = campaign.codes.filter(for_friend=True).count
    return Action(None, campaign.invitations.first().share_url, button("Get my code"), taken, "Show this at the till")


@posts_to("campaigns:personal-offer")
def stop_own_offers(world):
    page, effects = launched(world).codes.first().personal_url, logged("opt-out", "The person themselves")
    return Action(None, page, button("Never choose me again"), effects, "You have opted out")


@posts_to("datasets:upload")
def upload(world):
    files, kept = (
        [{"name": "visits.csv", "mimeType": "text/csv", "buffer": CSV}],
        Upload.objects.filter(dataset_name=world.name),
    )
    typed = {"name": world.name}
    return Action(world.admin, "/upload/", "button[name=send]", kept.count, "Check the files", "", typed, files, True)


@posts_to("datasets:review")
def import_upload(world):
    imports = Job.objects.filter(parameters__name=world.name).count
    return Action(world.admin, kept_upload(world).get_absolute_url(), button("Import"), imports, f"Import {world.name}")


@posts_to("datasets:review")
def discard_upload(world):
    kept = kept_upload(world)

    def discarded():
        return int(not Upload.objects.filter(pk=kept.pk).exists())

    return Action(world.admin, kept.get_absolute_url(), button("Discard"), discarded, "Data sets|discarded")


@posts_to("datasets:export")
def export_dataset(world):
    dataset = small_dataset(world)
    page, exports = dataset.get_absolute_url(), dataset.jobs.filter(kind=export.name).count
    return Action(world.admin, page, button("Export"), exports, f"Export {dataset}")


@posts_to("datasets:delete")
def delete_dataset(world):
    page, effects = f"/datasets/{small_dataset(world)}/delete/", logged("deletion", world.admin)
    return Action(
        world.admin, page, button("Delete"), effects, "is deleted", "no longer there|deleted", {"name": world.name}
    )


@posts_to("training:train")
def train(world):
    page, effects = f"/datasets/{small_dataset(world)}/models/", logged("training", world.admin)
    return Action(world.admin, page, button("Train"), effects, f"Train {world.name}|is live")


@posts_to("training:go-live")
def roll_back(world):
    dataset = trained(trained(small_dataset(world)))
    page, effects = f"/datasets/{dataset}/models/", logged("roll-out", world.admin)
    return Action(world.admin, page, button("Roll back to this"), effects, f"{dataset.runs.last()} is live")


@posts_to("lab:new")
def evaluate(world):
    dataset = world.dataset  # on a small one it would fail, and a failed evaluation may be run again
    page, effects = f"/datasets/{dataset}/lab/new/", logged("job", world.admin)
    return Action(world.admin, page, button("Run"), effects, r"Evaluation \d+", "", {"seed": "7"})


@posts_to("recommendations:everyone")
def list_for_everyone(world):
    page, lists = f"/datasets/{world.dataset}/people/", world.dataset.jobs.filter(kind__startswith="recommendations.")
    return Action(world.admin, page, button("Lists for everyone"), lists.count, "Recommend to all")


@posts_to("jobs:cancel")
def cancel_job(world):
    # No worker takes a foreground job, so it waits.
    job = submit(export, {}, title="Export", user=None, dataset=small_dataset(world), foreground=True)
    return Action(world.admin, job.get_absolute_url(), button("Cancel"), logged("job", world.admin), "Cancelled")


@posts_to("schedules:edit")
def set_a_schedule(world):
    page, effects = f"/datasets/{small_dataset(world)}/schedule/", logged("schedule", world.admin)
    says = r"\(Europe/Paris\)"
    return Action(world.admin, page, button("Save"), effects, says, f"{says}|meanwhile", {"time_zone": "Europe/Paris"})


@posts_to("schedules:run")
def run_schedule_now(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    runs = Job.objects.filter(dataset__name=world.name, kind__startswith="schedules.").count
    return Action(world.admin, page, button("Run now"), runs, "Queued|Running|Went live", makes_another=True)


@posts_to("schedules:pause")
def pause_schedule(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    return Action(world.admin, page, button("Pause"), logged("schedule", world.admin), "None while it is paused")


@posts_to("schedules:delete")
def delete_schedule(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    return Action(
        world.admin, page, button("Delete"), logged("schedule", world.admin), "no longer", "deleted meanwhile"
    )


@posts_to("operations:dismiss")
def dismiss_alert(world):
    job = Job.objects.create(kind=export.name, title="Export", status="failed", error="It failed.")
    dismiss = f"#alert-{Alert.objects.create(job=job).pk} {button('Dismiss')}"
    return Action(world.admin, "/status/", dismiss, logged("alert", world.admin), "Services")


@posts_to("privacy:opt-out")
def opt_out(world):
    page = Person.objects.get(dataset=small_dataset(world)).get_absolute_url()
    return Action(world.admin, page, button("Opt out"), logged("opt-out", world.admin), "has opted out")


@posts_to("privacy:opt-out-by-id")
def opt_out_ahead(world):
    page = f"/datasets/{small_dataset(world)}/people/?q={world.name}"
    return Action(world.admin, page, button("Opt out"), logged("opt-out", world.admin), "never be a seed")


@posts_to("privacy:same-people")
def link_data_sets(world):
    dataset, user_id = small_dataset(world), f"ann-{world.name}"
    elsewhere = tables([(user_id, "bar", "2024-05-02T08:00Z")], [("bar", 48.2, 16.4, "Bar", [])])
    add_tables(name=f"{world.name}-b", tables=elsewhere)
    opt_out_id(dataset=dataset, user_id=user_id)
    page, effects = dataset.get_absolute_url(), logged("import", world.admin)
    return Action(world.admin, page, button("The same people"), effects, "holds in both", "no longer open")


@posts_to("privacy:erase")
def erase(world):
    page = f"/people/{Person.objects.get(dataset=small_dataset(world)).pk}/erase/"
    effects = logged("erasure", world.admin)
    return Action(world.admin, page, button("Erase"), effects, "is erased", "erased already|no longer there")


@posts_to("privacy:erase-by-id")
def erase_ahead(world):
    page, effects = f"/datasets/{small_dataset(world)}/erase/", logged("erasure", world.admin)
    return Action(
        world.admin, page, button("Erase"), effects, "drop its rows", "already|drop its rows", {"user_id": world.name}
    )
