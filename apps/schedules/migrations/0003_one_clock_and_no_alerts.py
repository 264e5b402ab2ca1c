from django.db import migrations

# Each schedule had a periodic task of its own. The scheduler now makes one for all, from the settings.
DELETE_TASKS = """
SET CONSTRAINTS ALL IMMEDIATE;
DELETE FROM django_celery_beat_periodictask WHERE task LIKE 'apps.schedules.%';
"""


class Migration(migrations.Migration):
    dependencies = [
        ("schedules", "0002_mail_through_the_outbox"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable(name="alert", table="operations_alert")],
            state_operations=[migrations.DeleteModel(name="Alert")],
        ),
        migrations.RemoveField(model_name="schedule", name="task"),
        migrations.RunSQL(DELETE_TASKS),
    ]
