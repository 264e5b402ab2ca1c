from django.db import migrations, models

# Plans and venues' figures are worked out again on request. Those stored so far have the old parameters and results.
UPDATE_JOBS = """
SET CONSTRAINTS ALL IMMEDIATE;
DELETE FROM jobs_job WHERE queue = 'quick';
UPDATE jobs_job SET lane = 'models of ' || dataset.name FROM datasets_dataset AS dataset
WHERE dataset.id = dataset_id AND kind IN ('training.train', 'schedules.retrain', 'privacy.forget');
"""


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            "job", "error_options", models.JSONField(default=list, help_text="The options that would settle the error.")
        ),
        migrations.AddField(
            "job",
            "excused_attempts",
            models.PositiveIntegerField(
                default=0, help_text="The latest attempt that was stopped on purpose. Only later ones count."
            ),
        ),
        migrations.AddField(
            "job", "lane", models.TextField(blank=True, help_text="Jobs that share one run one at a time.")
        ),
        migrations.AddField(
            "job", "worker", models.TextField(blank=True, help_text="Who made the latest attempt. Blank for a command.")
        ),
        migrations.AlterField("job", "attempts", models.PositiveIntegerField(default=0)),
        migrations.RunSQL(UPDATE_JOBS),
        migrations.RenameModel(old_name="Part", new_name="Subtask"),
        migrations.AlterField(
            "subtask", "job", models.ForeignKey(on_delete=models.CASCADE, related_name="subtasks", to="jobs.job")
        ),
    ]
