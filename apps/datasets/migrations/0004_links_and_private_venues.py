import re
import uuid
from typing import Any

from django.db import migrations, models

from locpromo.engine.private_places import PlaceKind, place_kind

FLAGS = re.compile(r' \(--(?:column|date-order|encoding|separator|sheet|timezone)\b(?:"[^"]*"|[^")])*\)')
QUOTED_ROW = re.compile(r" \(“.*?”\)")
QUOTATION = re.compile(r"“[^”]*”")


def mark_private_venues(apps: Any, schema_editor: Any) -> None:
    venues = apps.get_model("datasets", "Venue").objects
    for categories in venues.values_list("categories", flat=True).distinct():
        if place_kind(categories) == PlaceKind.PRIVATE:
            venues.filter(categories__contains=categories, categories=categories).update(is_private=True)


def reword_old_imports(apps: Any, schema_editor: Any) -> None:
    """Their text names the command's flags, and may quote people who have been erased since."""
    any_erased = apps.get_model("datasets", "Tombstone").objects.exists()
    for job in apps.get_model("jobs", "Job").objects.filter(kind="datasets.import_files").iterator():
        job.error = QUOTED_ROW.sub("", FLAGS.sub("", job.error))
        if any_erased:
            job.error, job.traceback = QUOTATION.sub("“…”", job.error), ""
        if "notes" in job.result:
            job.result["notes"] = [FLAGS.sub("", note) for note in job.result["notes"]]
        job.save(update_fields=["error", "traceback", "result"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_corrected_venues"), ("jobs", "0001_initial")]

    operations = [
        migrations.RenameField(model_name="dataset", old_name="marks", new_name="high_water_marks"),
        migrations.AddField(
            model_name="venue",
            name="is_private",
            field=models.BooleanField(db_default=False, editable=False, help_text="A home, by its categories."),
        ),
        migrations.CreateModel(
            name="PeopleLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dataset_name", models.CharField(max_length=60)),
                ("other_name", models.CharField(max_length=60)),
                ("same", models.BooleanField(help_text="Unknown while the question is open.", null=True)),
                (
                    "pending",
                    models.BooleanField(
                        default=False, help_text="Inherited requests have yet to reach the stored people."
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("dataset_name", "other_name"), name="peoplelink_once")]
            },
        ),
        migrations.AddField(
            model_name="upload",
            name="answers",
            field=models.JSONField(
                default=dict, help_text="By another data set's name, whether the people are the same."
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="token",
            field=models.UUIDField(default=uuid.uuid4, help_text="Names the folder, whose files never change."),
        ),
        migrations.RunSQL("UPDATE datasets_upload SET token = id", migrations.RunSQL.noop),
        # Stored summaries let a stray check-in decide where the data ends, so they are made again.
        migrations.RunSQL("UPDATE datasets_dataset SET summary_version = 0", migrations.RunSQL.noop),
        migrations.RunPython(mark_private_venues, migrations.RunPython.noop),
        migrations.RunPython(reword_old_imports, migrations.RunPython.noop),
    ]
