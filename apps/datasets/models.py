"""A data set's rows live in partitions of their own: see partitions.py."""

from datetime import date, timedelta
from typing import Any, Self
from uuid import uuid4

import msgspec
from django.contrib.gis.db.models import PointField
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, GistIndex
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.datasets.fields import StructField
from locpromo.storage import delete_folder

# A row's key is its data set's id times this, plus its number. People and venues have that number in the engine too.
KEY_SPAN = 10**10
# The fewest people that anything shown to an owner about a place may rest on.
MIN_GROUP_SIZE = 5
STALE_AFTER = timedelta(days=60)

valid_name = RegexValidator(
    r"\A\w([\w .-]{0,58}\w)?\Z",
    "A name has up to 60 letters, digits, spaces, dots and dashes, with a letter or digit at each end.",
)


class AnalystsQuerySet(models.QuerySet):
    """Rows that analysts and admins see, and nobody else."""

    def visible_to(self, user: User) -> Self:
        """Keep the rows that the user may see."""
        return self.all() if user.is_analyst else self.none()


class RowCounts(msgspec.Struct):
    """How many rows a data set has. They are stored under the names of their models."""

    people: int = msgspec.field(default=0, name="person")
    venues: int = msgspec.field(default=0, name="venue")
    friendships: int = msgspec.field(default=0, name="friendship")
    checkins: int = msgspec.field(default=0, name="checkin")


class Summary(msgspec.Struct):
    """What summary.py works out for the data set's page. Older stored ones lack some fields, so each has a default."""

    made: float = 0  # in seconds since 1970
    venues: int = 0  # how many there were then
    categories: list[tuple[str, int]] = []  # with their counts of venues, the commonest first
    bounds: list[float] | None = None  # west, south, east and north, in degrees
    weaknesses: list[str] = []
    period: tuple[date, date] | None = None  # the first and the last day of check-ins, strays aside
    timeline: dict[str, Any] | None = None  # a `Chart` as JSON, which is only for drawing
    friends: dict[str, Any] | None = None  # likewise


class Dataset(models.Model):
    """One named network of people, venues, friendships and check-ins."""

    name = models.CharField(max_length=60, unique=True, validators=[valid_name])
    generated = models.BooleanField(default=False, help_text="Invented, and labelled so wherever it shows.")
    created_at = models.DateTimeField(auto_now_add=True)
    version = models.PositiveBigIntegerField(default=0, help_text="Goes up with every change to the rows.")
    counts: RowCounts = StructField(RowCounts, help_text="Rows, by model.")  # type: ignore[assignment]
    high_water_marks = models.JSONField(
        default=dict, help_text="The next free number, by model. Numbers are never reused."
    )
    summary: Summary = StructField(Summary)  # type: ignore[assignment]
    summary_version = models.PositiveBigIntegerField(default=0)

    objects = AnalystsQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        verbose_name = "data set"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.name])

    @property
    def ended_on(self) -> date | None:
        """The day on which the data ends, strays aside, if that is so long ago that "lately" would mislead."""
        last = self.summary.period[1] if self.summary.period else None
        return last if last and timezone.localdate() - last > STALE_AFTER else None

    def key(self, number: Any) -> Any:
        """Turn a row's number into its primary key. It works on int64 arrays and expressions too."""
        return self.pk * KEY_SPAN + number

    def high_water_mark(self, model: type["PartitionedRow"]) -> int:
        """Return the next free number for a model's rows."""
        return self.high_water_marks.get(model._meta.model_name, 0)


def reference(model: Any, related_name: str = "+", **options: Any) -> Any:
    """Declare a foreign key that the database does not check.

    Checking would slow `COPY` sevenfold, and pin the partitions.
    """
    options = {"db_index": False} | options
    return models.ForeignKey(model, models.DO_NOTHING, db_constraint=False, related_name=related_name, **options)


class PartitionedRow(models.Model):
    """A row in one of a data set's partitions."""

    id = models.BigIntegerField(primary_key=True)
    dataset = reference(Dataset)

    class Meta:
        abstract = True

    @property
    def number(self) -> int:
        return self.pk % KEY_SPAN


class Person(PartitionedRow):
    """Someone in the data, as opposed to a user of the site."""

    external_id = models.TextField("id", db_collation="C")
    checkin_count = models.PositiveIntegerField("check-ins", db_default=0, help_text="As of the data set's summary.")
    opted_out = models.BooleanField(db_default=False, help_text="Never a seed.")

    objects = AnalystsQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "people"
        constraints = [models.UniqueConstraint(fields=["dataset", "external_id"], name="person_once")]
        indexes = [
            models.Index(fields=["-checkin_count", "id"], name="person_by_activity"),
            models.Index(fields=["dataset"], condition=models.Q(opted_out=True), name="person_opted_out"),
        ]

    def __str__(self) -> str:
        return self.external_id


class Venue(PartitionedRow):
    """A place where people check in."""

    external_id = models.TextField("id", db_collation="C")
    name = models.TextField(blank=True)
    categories = ArrayField(models.TextField(), blank=True, default=list)
    location = PointField(spatial_index=False)
    search_text = models.TextField(editable=False, help_text="The name and the id, in lower case with no accents.")
    is_private = models.BooleanField(db_default=False, editable=False, help_text="A home, by its categories.")
    visitor_count = models.PositiveIntegerField("visitors", help_text="As of the data set's summary.")
    min_zoom = models.PositiveSmallIntegerField(help_text="Further out, a busier venue covers it on the map.")
    corrected_in = models.PositiveIntegerField(null=True, editable=False, help_text="A version of the data set.")

    objects = AnalystsQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "external_id"], name="venue_once")]
        indexes = [
            models.Index(fields=["-visitor_count", "id"], name="venue_by_visitors"),
            models.Index(fields=["min_zoom"], name="venue_by_zoom"),
            models.Index(
                fields=["corrected_in"], condition=models.Q(corrected_in__isnull=False), name="venue_corrected"
            ),
            GistIndex(fields=["location"], name="venue_by_location"),
            GinIndex(fields=["categories"], name="venue_by_category"),
            GinIndex(fields=["search_text"], opclasses=["gin_trgm_ops"], name="venue_by_text"),
        ]

    def __str__(self) -> str:
        return self.name or f"Venue {self.external_id}"

    @property
    def lat(self) -> float:
        return self.location.y

    @property
    def lon(self) -> float:
        return self.location.x


class Friendship(PartitionedRow):
    """Two friends. Each pair stands once, with the smaller key first."""

    person = reference(Person)
    friend = reference(Person)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "friend", "dataset"], name="friendship_once")]
        indexes = [models.Index(fields=["friend"], name="friendship_by_friend")]

    def __str__(self) -> str:
        return f"Friendship {self.number}"


class CheckIn(PartitionedRow):
    """A person's visit to a venue. Check-ins are numbered in import order."""

    person = reference(Person)
    venue = reference(Venue)
    time = models.DateTimeField()

    class Meta:
        verbose_name = "check-in"
        constraints = [models.UniqueConstraint(fields=["person", "time", "venue", "dataset"], name="checkin_once")]
        indexes = [models.Index(fields=["venue", "time"], name="checkin_by_venue")]

    def __str__(self) -> str:
        return f"Check-in {self.number}"


class HashedId(models.Model):
    """A person, known only by a keyed hash. It outlives the data set, and holds for a new one of the same name."""

    dataset_name = models.CharField(max_length=60)
    digest = models.CharField(max_length=64, help_text="A keyed hash of the person's id.")
    key_id = models.CharField(max_length=16, help_text="Which secret key made the hash.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["dataset_name", "digest"], name="%(class)s_once")]

    def __str__(self) -> str:
        return f"Someone of {self.dataset_name}"


class Tombstone(HashedId):
    """All that is left of an erased person."""

    person_key = models.BigIntegerField(null=True, help_text="Older models still know the person by this.")
    data_version = models.PositiveBigIntegerField(null=True, help_text="The first without the person.")


class OptOut(HashedId):
    """A wish never to be a seed. It sets `Person.opted_out` again, should the person be imported anew."""


class PeopleLink(models.Model):
    """Whether an id means the same person in two data sets. Each pair stands both ways round, and outlives them."""

    dataset_name = models.CharField(max_length=60)
    other_name = models.CharField(max_length=60)
    same = models.BooleanField(null=True, help_text="Unknown while the question is open.")
    pending = models.BooleanField(default=False, help_text="Inherited requests have yet to reach the stored people.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset_name", "other_name"], name="peoplelink_once")]

    def __str__(self) -> str:
        return f"{self.dataset_name} and {self.other_name}"


class Upload(models.Model):
    """Files that wait to be imported. They are deleted once they are, or after a day."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    dataset_name = models.CharField(max_length=60, validators=[valid_name])
    file_names = ArrayField(models.TextField(), help_text="As the user named them. They are stored by position.")
    roles = ArrayField(models.TextField(blank=True), help_text="What each file holds, or nothing if it is left out.")
    options = models.JSONField(default=dict)
    answers = models.JSONField(default=dict, help_text="By another data set's name, whether the people are the same.")
    token = models.UUIDField(default=uuid4, help_text="Names the folder, whose files never change.")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AnalystsQuerySet.as_manager()

    def __str__(self) -> str:
        return ", ".join(self.file_names)

    def get_absolute_url(self) -> str:
        return reverse("datasets:review", args=[self.pk])

    @property
    def folder(self) -> str:
        return f"uploads/{self.token}"


@receiver(post_delete, sender=Upload)
def _delete_files(instance: Upload, **kwargs: Any) -> None:
    folder = instance.folder
    transaction.on_commit(lambda: delete_folder(folder))
