from django.contrib.gis.db.models import PointField
from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.accounts.models import User
from apps.datasets.models import Dataset, Person, Venue, reference


class ClaimStatus(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    DECLINED = "declined"


class ClaimQuerySet(models.QuerySet["Claim"]):
    def visible_to(self, user: User) -> "ClaimQuerySet":
        """Keep the user's own claims, or for an admin everyone's."""
        return self.all() if user.is_admin else self.filter(owner=user)

    def approved(self) -> "ClaimQuerySet":
        """Keep the claims that make someone the owner of a venue."""
        return self.filter(status=ClaimStatus.APPROVED, venue__isnull=False)


class Claim(models.Model):
    """An owner's request for a venue, and once approved their title to it. A dropped pin gets its venue on approval."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="claims")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="claims")
    venue = reference(Venue, "claims", null=True, blank=True, db_index=True)
    name = models.TextField()
    categories = ArrayField(models.TextField(), blank=True, default=list)
    location = PointField(spatial_index=False)
    note = models.TextField(blank=True, help_text="From the owner, to help the admin decide.")
    status = models.CharField(max_length=10, choices=ClaimStatus, default=ClaimStatus.PENDING)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ClaimQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["owner", "venue"], name="claim_once")]

    def __str__(self) -> str:
        return f"{self.owner} for {self.name}"


class Pseudonym(models.Model):
    """The random name under which one venue's owners know a person. Having one means having been offered to them."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    venue = reference(Venue)
    person = reference(Person, db_index=True)
    name = models.CharField(max_length=40)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["venue", "person"], name="alias_per_person"),
            models.UniqueConstraint(fields=["venue", "name"], name="alias_per_name"),
        ]

    def __str__(self) -> str:
        return self.name
