from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import migrations
from django.utils import timezone

# Each schedule had a periodic task of its own. The scheduler now makes one for all, from the settings.
DELETE_TASKS = """
SET CONSTRAINTS ALL IMMEDIATE;
DELETE FROM django_celery_beat_periodictask WHERE task LIKE 'apps.schedules.%';
"""


def queue_unmailed_alerts(apps: Any, schema_editor: Any) -> None:
    """Put into the outbox each alert whose mail was still being tried, which went on for a day."""
    alert_model, message_model = apps.get_model("schedules", "Alert"), apps.get_model("outbox", "Message")
    admins = apps.get_model("accounts", "User").objects.filter(role="admin", is_active=True).exclude(email="")
    for alert in alert_model.objects.filter(mailed=False, created_at__gt=timezone.now() - timedelta(days=1)):
        what = f"A new run of {alert.job.dataset.name} was held" if alert.held else f"“{alert.job.title}” failed"
        subject = " ".join(f"[locpromo] {what}".split())
        body = f"{what}. Its page says why:\n\n{settings.PUBLIC_URL}/jobs/{alert.job_id}/\n"
        for address in sorted({admin.email for admin in admins}):
            message_model.objects.create(to=address, subject=subject, body=body)


class Migration(migrations.Migration):
    dependencies = [
        ("outbox", "0001_initial"),
        ("schedules", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(queue_unmailed_alerts),
        migrations.RemoveField(model_name="alert", name="mailed"),
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable(name="alert", table="operations_alert")],
            state_operations=[migrations.DeleteModel(name="Alert")],
        ),
        migrations.RemoveField(model_name="schedule", name="task"),
        migrations.RunSQL(DELETE_TASKS),
    ]
