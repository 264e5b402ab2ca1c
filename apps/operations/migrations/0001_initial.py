import django.db.models.deletion
from django.db import migrations, models

COPY_REASONS = """
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE operations_alert SET held_because = coalesce(
    (SELECT result #> '{details,reasons}' FROM jobs_job WHERE jobs_job.id = job_id), '[]'
) WHERE held;
"""

# The table exists already: the schedules app has just handed it over.
ALERT = migrations.CreateModel(
    name="Alert",
    fields=[
        ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        ("held", models.BooleanField(default=False)),
        ("dismissed", models.BooleanField(default=False)),
        ("created_at", models.DateTimeField(auto_now_add=True)),
        ("job", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job")),
        (
            "run",
            models.ForeignKey(
                blank=True,
                help_text="Until pruned.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="training.run",
            ),
        ),
    ],
    options={"ordering": ["-id"]},
)


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("schedules", "0002_mail_through_the_outbox"),
        ("training", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[ALERT]),
        migrations.CreateModel(
            name="LeftoverFile",
            fields=[("key", models.TextField(primary_key=True, serialize=False))],
            options={"ordering": ["key"]},
        ),
        migrations.AddField(
            model_name="alert",
            name="held_because",
            field=models.JSONField(default=list, help_text="The run's sentences, which outlast it here."),
        ),
        migrations.RunSQL(COPY_REASONS),
    ]
