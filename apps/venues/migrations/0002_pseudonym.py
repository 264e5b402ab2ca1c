from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("venues", "0001_initial")]

    operations = [migrations.RenameModel("Alias", "Pseudonym"), migrations.AlterModelOptions("pseudonym", {})]
