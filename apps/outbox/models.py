from django.db import models
from django.utils import timezone


class MessageStatus(models.TextChoices):
    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"


class Message(models.Model):
    """One mail to one address."""

    to = models.EmailField()
    subject = models.TextField()
    # It may hold a link that sets a password, so it is never shown, and is blanked once it is not needed.
    body = models.TextField(blank=True, editable=False)
    topic = models.CharField(max_length=100, blank=True, db_index=True, help_text="A later one replaces this one.")
    status = models.CharField(max_length=10, choices=MessageStatus, default=MessageStatus.WAITING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the latest attempt failed.")
    created_at = models.DateTimeField(default=timezone.now)
    attempted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Mail to {self.to}"
