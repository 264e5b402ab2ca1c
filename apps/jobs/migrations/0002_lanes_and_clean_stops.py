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
            model_name="job",
            name="error_options",
            field=models.JSONField(default=list, help_text="The options that would settle the error."),
        ),
        migrations.AddField(
            model_name="job",
            name="excused_attempts",
            field=models.PositiveIntegerField(
                default=0, help_text="The latest attempt that was stopped on purpose. Only later ones count."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="lane",
            field=models.TextField(blank=True, help_text="Jobs that share one run one at a time."),
        ),
        migrations.AddField(
            model_name="job",
            name="worker",
            field=models.TextField(blank=True, help_text="Who made the latest attempt. Blank for a command."),
        ),
        migrations.AlterField(
            model_name="job",
            name="attempts",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunSQL(UPDATE_JOBS),
    ]
