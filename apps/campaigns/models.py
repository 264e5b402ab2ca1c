from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Count, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format

from apps.accounts.models import User
from apps.campaigns.codes import format_code, new_code, new_link, signature_of
from apps.datasets.models import Dataset, Person, Venue, reference
from apps.venues.ownership import owned_by

# Check-ins are never compared over less, however soon a campaign ends: that would say on which day people came.
MIN_MEASURED_PERIOD = timedelta(days=7)
UNDO_WITHIN = timedelta(hours=24)

_FRIENDS, _SEEDS, _USED = Q(codes__for_friend=True), Q(codes__for_friend=False), Q(codes__redeemed_at__isnull=False)
COUNTS = {
    "invited": Count("codes", filter=_SEEDS & Q(codes__withdrawn=False)),
    "redeemed": Count("codes", filter=_SEEDS & _USED),
    "friend_codes": Count("codes", filter=_FRIENDS),
    "friends_came": Count("codes", filter=_FRIENDS & _USED),
    "used": Count("codes", filter=_USED),
}


class Stage(models.TextChoices):
    """Where the present lies in a campaign's dates."""

    SCHEDULED = "scheduled"
    RUNNING = "running"
    FINISHED = "finished"


@dataclass(frozen=True)
class Measurement:
    """What is kept of a comparison with a control group. Its figures are blurred, and it is made once."""

    differences: list[float]  # by pair of circles: how many more visitors than usual the invited one had
    visitors: float  # of both arms
    invited: int  # how many invited people took part


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def visible_to(self, user: User) -> Self:
        """Keep the campaigns of the venues that the user may see."""
        return self.all() if user.is_analyst else self.filter(venue__in=owned_by(user))

    def begun(self) -> Self:
        """Keep all but those that were called off before their first day."""
        return self.filter(closes_at__gt=models.F("opens_at"))

    def with_counts(self) -> Self:
        """Annotate with `COUNTS` and with the redemptions `left` under the cap, the latest campaign first."""
        counted = self.annotate(**COUNTS).annotate(left=models.F("cap") - models.F("used"))
        return counted.order_by("-id").prefetch_related("venue", "dataset")


class Campaign(models.Model):
    """A launched plan: an offer at one venue, with its dates and a cap on redemptions."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="campaigns")
    venue = reference(Venue, db_index=True)
    offer = models.CharField(max_length=120)
    terms = models.CharField(max_length=300, blank=True, help_text="The small print.")
    zone = models.CharField(max_length=64, help_text="The venue's time zone.")
    opens_at = models.DateTimeField()
    closes_at = models.DateTimeField()
    ended_early = models.BooleanField(default=False)
    cap = models.PositiveIntegerField(help_text="The most redemptions, friends' included.")
    held_back = models.PositiveIntegerField(default=0, help_text="How many of the plan's people got no offer.")
    expected_redeemed = models.FloatField()
    expected_friends = models.FloatField()
    inferred_ties = models.BooleanField(default=False)
    generated = models.BooleanField(default=False, help_text="The demo invented its redemptions and visits.")
    measurement = models.JSONField(null=True, editable=False, help_text="Blurred, and made once: see control.py.")
    launch_key = models.UUIDField(null=True, unique=True, editable=False, help_text="The plan's fingerprint.")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.offer

    def get_absolute_url(self) -> str:
        return reverse("campaigns:detail", args=[self.pk])

    @property
    def stage(self) -> Stage:
        now = timezone.now()
        return Stage.FINISHED if now >= self.closes_at else Stage.RUNNING if now >= self.opens_at else Stage.SCHEDULED

    @property
    def starts_on(self) -> date:
        return self.day_of(self.opens_at)

    @property
    def ends_on(self) -> date:
        return max(self.day_of(self.closes_at - timedelta(microseconds=1)), self.starts_on)

    @property
    def date_range(self) -> str:
        """Put the first and last day into words, such as “3 May to 1 Jun 2030”."""
        first, last = self.starts_on, self.ends_on
        if first == last:
            return date_format(last)
        return f"{date_format(first, 'j M' if first.year == last.year else None)} to {date_format(last)}"

    @property
    def measured_until(self) -> datetime:
        """Give the end of the period over which check-ins are compared."""
        return max(self.closes_at, self.opens_at + MIN_MEASURED_PERIOD)

    def day_of(self, moment: datetime) -> date:
        """Give a moment's date at the venue."""
        return moment.astimezone(ZoneInfo(self.zone)).date()


class Invitation(models.Model):
    """One seed's part in a campaign. Erasure takes the person away, and leaves the counts."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="invitations")
    person = reference(Person, null=True, db_index=True)
    link = models.CharField(max_length=24, unique=True, default=new_link, help_text="What friends are sent.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "person"], name="invitation_once")]

    def __str__(self) -> str:
        return f"Invitation {self.pk}"

    @property
    def share_url(self) -> str:
        return settings.PUBLIC_URL + reverse("campaigns:shared", args=[self.link])


class CodeQuerySet(models.QuerySet["Code"]):
    def visible_to(self, user: User) -> Self:
        """Keep the codes of the campaigns that the user may see."""
        return self.filter(campaign__in=Campaign.objects.visible_to(user))


class Code(models.Model):
    """Good for one redemption. It is a seed's own, or one that a friend took from that seed's link."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="codes")
    invitation = models.ForeignKey(Invitation, models.CASCADE, related_name="codes")
    text = models.CharField(max_length=10, unique=True, default=new_code)
    for_friend = models.BooleanField(default=False)
    browser = models.CharField(max_length=64, blank=True, help_text="A hash of a friend's cookie and the campaign.")
    redeemed_at = models.DateTimeField(null=True, blank=True)
    redeemed_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    withdrawn = models.BooleanField(default=False, help_text="Its person opted out before the campaign started.")

    objects = CodeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "browser"], condition=~Q(browser=""), name="code_per_browser")
        ]

    def __str__(self) -> str:
        return format_code(self.text)

    @property
    def offer_url(self) -> str:
        """Give the address on a card. The venue knows it too."""
        return settings.PUBLIC_URL + reverse("campaigns:offer", args=[self.text])

    @property
    def personal_url(self) -> str:
        """Give the address that only the operator and the person know, so that it may act for them."""
        return settings.PUBLIC_URL + reverse("campaigns:personal-offer", args=[signature_of(self.text), self.text])

    @property
    def can_undo(self) -> bool:
        return self.redeemed_at is not None and timezone.now() - self.redeemed_at < UNDO_WITHIN


class Assignment(models.Model):
    """One circle of seeds and their friends, and the arm that a coin put it in. It is deleted once measured."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="assignments")
    pair = models.PositiveSmallIntegerField()
    held_back = models.BooleanField()
    seeds = ArrayField(models.BigIntegerField(), help_text="People's keys.")
    people = ArrayField(models.BigIntegerField(), help_text="The keys of the seeds and of their friends.")

    def __str__(self) -> str:
        return f"Assignment {self.pk}"
