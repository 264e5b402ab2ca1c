"""What describes an action, and the things that several of them start from."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Max

from apps.accounts.models import User
from apps.accounts.services import add_user
from apps.audit.models import Event
from apps.datasets import uploads
from apps.datasets.services import add_tables
from apps.venues import claims
from tests.towns import busiest, tables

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
