from django.conf import settings
from django.db import migrations, models
from django.db.migrations.state import StateApps
from django.utils import timezone


def withdraw_coming_offers(apps: StateApps, schema_editor: object) -> None:
    """Apply earlier opt-outs to the campaigns that have not started."""
    coming = apps.get_model("campaigns", "Code").objects.filter(campaign__opens_at__gt=timezone.now())
    coming.filter(for_friend=False, invitation__person__opted_out=True).update(withdrawn=True)


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.RenameModel("Circle", "Assignment"),
        migrations.AlterField(
            "assignment",
            "campaign",
            models.ForeignKey("campaigns.campaign", models.CASCADE, related_name="assignments"),
        ),
        migrations.AlterField(
            "campaign",
            "launch_key",
            models.UUIDField(editable=False, help_text="The plan's fingerprint.", null=True, unique=True),
        ),
        migrations.AddField(
            "code",
            "redeemed_by",
            models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"),
        ),
        migrations.AddField(
            "code",
            "withdrawn",
            models.BooleanField(default=False, help_text="Its person opted out before the campaign started."),
        ),
        migrations.RunPython(withdraw_coming_offers, migrations.RunPython.noop),
    ]
