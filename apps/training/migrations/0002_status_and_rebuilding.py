from django.db import migrations, models

# The signature stays blank, so each run is rebuilt before it serves. One that outlived its job unserved was held.
UPDATE_RUNS = """
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE training_run SET built_at_version = data_version, held_because = coalesce(
    (SELECT result #> '{details,reasons}' FROM jobs_job WHERE jobs_job.id = job_id), '[]'
);
UPDATE training_run SET status = 'held' WHERE held_because <> '[]' OR job_id IS NULL;
UPDATE training_run SET status = 'accepted' WHERE has_been_live;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_lanes_and_clean_stops"),
        ("training", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            "run",
            "built_at_version",
            models.PositiveBigIntegerField(
                help_text="The data set's version when they were made. Null once they are deleted.", null=True
            ),
        ),
        migrations.AddField(
            "run",
            "held_because",
            models.JSONField(default=list, help_text="Sentences. They stay if it goes live anyway."),
        ),
        migrations.AddField(
            "run",
            "rebuild_job",
            models.ForeignKey(
                help_text="Until it succeeds.",
                null=True,
                on_delete=models.SET_NULL,
                related_name="+",
                to="jobs.job",
            ),
        ),
        migrations.AddField(
            "run",
            "signature",
            models.CharField(blank=True, help_text="Of the code that made them. Blank if unusable.", max_length=64),
        ),
        migrations.AddField(
            "run",
            "status",
            models.CharField(
                choices=[("unchecked", "Unchecked"), ("held", "Held"), ("accepted", "Accepted")],
                default="unchecked",
                max_length=10,
            ),
        ),
        migrations.RunSQL(UPDATE_RUNS),
        migrations.RemoveField("run", "has_been_live"),
        migrations.RenameField("run", "marks", "high_water_marks"),
        migrations.AddField(
            "run",
            "damage_count",
            models.PositiveSmallIntegerField(default=0, help_text="How often they were found damaged."),
        ),
        migrations.AddField("run", "damaged_at", models.DateTimeField(help_text="The latest such time.", null=True)),
    ]
