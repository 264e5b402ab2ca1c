from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0003_high_water_marks"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="damage_count",
            field=models.PositiveSmallIntegerField(default=0, help_text="How often they were found damaged."),
        ),
        migrations.AddField(
            model_name="run",
            name="damaged_at",
            field=models.DateTimeField(help_text="The latest such time.", null=True),
        ),
    ]
