import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_lanes_and_clean_stops"),
    ]

    operations = [
        migrations.RenameModel(old_name="Part", new_name="Subtask"),
        migrations.AlterField(
            model_name="subtask",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="subtasks", to="jobs.job"
            ),
        ),
    ]
