from typing import Any

from django.db import migrations, models

from locpromo.engine.private_places import PlaceKind, place_kind


def mark_private_venues(apps: Any, schema_editor: Any) -> None:
    venues = apps.get_model("datasets", "Venue").objects
    for categories in venues.values_list("categories", flat=True).distinct():
        if place_kind(categories) == PlaceKind.PRIVATE:
            venues.filter(categories__contains=categories, categories=categories).update(is_private=True)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_corrected_venues")]

    operations = [
        migrations.AddField(
            model_name="venue",
            name="is_private",
            field=models.BooleanField(db_default=False, editable=False, help_text="A home, by its categories."),
        ),
        migrations.RunPython(mark_private_venues, migrations.RunPython.noop),
    ]
