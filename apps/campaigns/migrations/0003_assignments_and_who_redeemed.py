from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0002_withdrawn_codes"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.RenameModel("Circle", "Assignment"),
        migrations.AlterField(
            "assignment",
            "campaign",
            models.ForeignKey("campaigns.campaign", models.CASCADE, related_name="assignments"),
        ),
        migrations.AddField(
            "code",
            "redeemed_by",
            models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"),
        ),
    ]
