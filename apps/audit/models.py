from typing import Any

from django.db import models

from locpromo.actor import default_actor


class Action(models.TextChoices):
    """The kinds of event."""

    IMPORT = "import"
    EXPORT = "export"
    TRAINING = "training"
    ROLLOUT = "roll-out", "Roll-out"
    SCHEDULE = "schedule"
    JOB = "job"
    ALERT = "alert"
    CAMPAIGN = "campaign"
    OPT_OUT = "opt-out", "Opt-out"
    ERASURE = "erasure"
    DELETION = "deletion"
    RESTORE = "restore"
    ROLE = "role", "Role change"
    PASSWORD = "password"
    TOKEN = "token"
    OWNERSHIP = "ownership"


class EventQuerySet(models.QuerySet["Event"]):
    def visible_to(self, user: Any) -> "EventQuerySet":
        """Keep the events that a user may see: all for an admin, and otherwise none."""
        return self.all() if user.is_admin else self.none()


class Event(models.Model):
    """One entry of the audit log.

    It holds names and no keys, so that it outlives its subject, and never the id of a person in the data.
    """

    at = models.DateTimeField(auto_now_add=True)
    actor = models.CharField(max_length=150, blank=True, help_text="An account, or in words who else it was.")
    action = models.CharField(max_length=20, choices=Action)
    subject = models.TextField()
    detail = models.TextField(blank=True)

    objects = EventQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_action_display()} of {self.subject}"


def record(action: Action, *, by: object, subject: object, detail: str = "") -> None:
    """Add an event to the log. Call it inside the transaction of what it records.

    With nobody for `by`, it is credited to the command that is running, or else to the product itself.
    """
    Event.objects.create(action=action, actor=str(by or default_actor()), subject=str(subject), detail=detail)
