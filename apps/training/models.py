from functools import cache
from typing import Any, Self
from uuid import uuid4

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from apps.datasets.models import AnalystsQuerySet, Dataset
from apps.jobs.models import Job
from locpromo.storage import delete_folder

# The lane of every job that makes or rebuilds a run. They never overlap, so a later run always has the later data.
MODELS_LANE = "models of {dataset}"
INFERRED_TIES = "The data has no friend list, so friendships here are inferred from repeated visits together."


class RunStatus(models.TextChoices):
    UNCHECKED = "unchecked"  # just fitted: its job has yet to make it live or hold it
    HELD = "held"
    ACCEPTED = "accepted"  # it is live, or has been


class RunQuerySet(AnalystsQuerySet):
    def live(self) -> Self:
        """Keep the runs that are deployed: one at most for each data set."""
        return self.filter(deployment__isnull=False)

    def servable(self) -> Self:
        """Keep the runs whose files this code can read."""
        return self.filter(signature=code_signature())

    def unservable(self) -> Self:
        """Keep the runs whose files are outdated, damaged or deleted."""
        return self.exclude(signature=code_signature())


class Run(models.Model):
    """The served models of one version of a data set. Its rows, seed and parameters are enough to rebuild its files."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="runs")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.UNCHECKED)
    held_because = models.JSONField(default=list, help_text="Sentences. They stay if it goes live anyway.")
    data_version = models.PositiveBigIntegerField()
    high_water_marks = models.JSONField(help_text="The data set's marks. Rows past them arrived later.")
    checkins = models.PositiveBigIntegerField()
    seed = models.PositiveIntegerField()  # the random seed, under the name that the API and the commands give it
    parameters = models.JSONField(default=dict, help_text="By model, where they differ from the defaults.")
    facts = models.JSONField(default=dict, help_text="What each model learned.")
    inferred_ties = models.PositiveIntegerField(null=True, help_text="Set where the data has no friend list.")
    created_at = models.DateTimeField(auto_now_add=True)

    # The files. A folder never changes, so new files get a new token.
    token = models.UUIDField(default=uuid4, unique=True, editable=False)
    checksums = models.JSONField(default=dict, editable=False, help_text="SHA-256, by file.")
    signature = models.CharField(max_length=64, blank=True, help_text="Of the code that made them. Blank if unusable.")
    built_at_version = models.PositiveBigIntegerField(
        null=True, help_text="The data set's version when they were made. Null once they are deleted."
    )
    rebuild_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="Until it succeeds.")
    damage_count = models.PositiveSmallIntegerField(default=0, help_text="How often they were found damaged.")
    damaged_at = models.DateTimeField(null=True, help_text="The latest such time.")

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def folder(self) -> str:
        return f"runs/{self.token}"

    @property
    def ties_are_inferred(self) -> bool:
        return self.inferred_ties is not None

    @property
    def is_live(self) -> bool:
        return hasattr(self, "deployment")

    @property
    def is_servable(self) -> bool:
        return self.signature == code_signature()

    @property
    def tuning(self) -> str:
        """Describe the random seed and the parameters that differ from the defaults."""
        return ", ".join([f"seed {self.seed}", *parameters_in_words(self.parameters)])

    @property
    def objection(self) -> str:
        """Say why the run should not go live without a second thought. Blank if nothing is against it."""
        if self.status == RunStatus.HELD:
            return " ".join([f"{self} was held.", *self.held_because])
        return f"{self} has not been checked." if self.status == RunStatus.UNCHECKED else ""


class Deployment(models.Model):
    """The one pointer to a data set's live run."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="deployment")
    run = models.OneToOneField(Run, models.RESTRICT, related_name="deployment")
    since = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.run} is live"


def parameters_in_words(parameters: dict[str, dict[str, float]]) -> list[str]:
    """Spell out each parameter, as in "recommend.lore.decay = 0.5"."""
    return [f"{key}.{name} = {value:g}" for key, values in parameters.items() for name, value in values.items()]


@cache
def code_signature() -> str:
    """Digest the layout of the models that this code stores. It imports the engine, which few commands need."""
    from locpromo.engine import catalogue

    return catalogue.signature()


@receiver(post_delete, sender=Run)
def _delete_files(instance: Run, **kwargs: Any) -> None:
    transaction.on_commit(lambda: delete_folder(instance.folder))
