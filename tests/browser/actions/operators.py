"""Data, models, jobs, schedules and privacy."""

from apps.datasets.jobs import export
from apps.datasets.models import Person, Upload
from apps.datasets.people import opt_out_id
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from apps.jobs.services import submit
from apps.operations.models import Alert
from apps.schedules.services import set_schedule
from tests.browser.actions.base import CSV, Action, button, kept_upload, logged, posts_to, small_dataset
from tests.towns import tables, trained


@posts_to("datasets:upload")
def upload(world):
    files, kept = (
        [{"name": "visits.csv", "mimeType": "text/csv", "buffer": CSV}],
        Upload.objects.filter(dataset_name=world.name),
    )
    typed = {"name": world.name}
    return Action(world.admin, "/upload/", "button[name=send]", kept.count, "Check the files", "", typed, files, True)


@posts_to("datasets:review")
def import_upload(world):
    imports = Job.objects.filter(parameters__name=world.name).count
    return Action(world.admin, kept_upload(world).get_absolute_url(), button("Import"), imports, f"Import {world.name}")


@posts_to("datasets:review")
def discard_upload(world):
    kept = kept_upload(world)

    def discarded():
        return int(not Upload.objects.filter(pk=kept.pk).exists())

    return Action(world.admin, kept.get_absolute_url(), button("Discard"), discarded, "Data sets|discarded")


@posts_to("datasets:export")
def export_dataset(world):
    dataset = small_dataset(world)
    page, exports = dataset.get_absolute_url(), dataset.jobs.filter(kind=export.name).count
    return Action(world.admin, page, button("Export"), exports, f"Export {dataset}")


@posts_to("datasets:delete")
def delete_dataset(world):
    page, effects = f"/datasets/{small_dataset(world)}/delete/", logged("deletion", world.admin)
    return Action(
        world.admin, page, button("Delete"), effects, "is deleted", "no longer there|deleted", {"name": world.name}
    )


@posts_to("training:train")
def train(world):
    page, effects = f"/datasets/{small_dataset(world)}/models/", logged("training", world.admin)
    return Action(world.admin, page, button("Train"), effects, f"Train {world.name}|is live")


@posts_to("training:go-live")
def roll_back(world):
    dataset = trained(trained(small_dataset(world)))
    page, effects = f"/datasets/{dataset}/models/", logged("roll-out", world.admin)
    return Action(world.admin, page, button("Roll back to this"), effects, f"{dataset.runs.last()} is live")


@posts_to("lab:new")
def evaluate(world):
    dataset = world.dataset  # on a small one it would fail, and a failed evaluation may be run again
    page, effects = f"/datasets/{dataset}/lab/new/", logged("job", world.admin)
    return Action(world.admin, page, button("Run"), effects, r"Evaluation \d+", "", {"seed": "7"})


@posts_to("recommendations:everyone")
def list_for_everyone(world):
    page, lists = f"/datasets/{world.dataset}/people/", world.dataset.jobs.filter(kind__startswith="recommendations.")
    return Action(world.admin, page, button("Lists for everyone"), lists.count, "Recommend to all")


@posts_to("jobs:cancel")
def cancel_job(world):
    # No worker takes a foreground job, so it waits.
    job = submit(export, {}, title="Export", user=None, dataset=small_dataset(world), foreground=True)
    return Action(world.admin, job.get_absolute_url(), button("Cancel"), logged("job", world.admin), "Cancelled")


@posts_to("schedules:edit")
def set_a_schedule(world):
    page, effects = f"/datasets/{small_dataset(world)}/schedule/", logged("schedule", world.admin)
    says = r"\(Europe/Paris\)"
    return Action(world.admin, page, button("Save"), effects, says, f"{says}|meanwhile", {"time_zone": "Europe/Paris"})


@posts_to("schedules:run")
def run_schedule_now(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    runs = Job.objects.filter(dataset__name=world.name, kind__startswith="schedules.").count
    return Action(world.admin, page, button("Run now"), runs, "Queued|Running|Went live", makes_another=True)


@posts_to("schedules:pause")
def pause_schedule(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    return Action(world.admin, page, button("Pause"), logged("schedule", world.admin), "None while it is paused")


@posts_to("schedules:delete")
def delete_schedule(world):
    page = set_schedule(dataset=small_dataset(world)).get_absolute_url()
    return Action(
        world.admin, page, button("Delete"), logged("schedule", world.admin), "no longer", "deleted meanwhile"
    )


@posts_to("operations:dismiss")
def dismiss_alert(world):
    job = Job.objects.create(kind=export.name, title="Export", status="failed", error="It failed.")
    dismiss = f"#alert-{Alert.objects.create(job=job).pk} {button('Dismiss')}"
    return Action(world.admin, "/status/", dismiss, logged("alert", world.admin), "Services")


@posts_to("privacy:opt-out")
def opt_out(world):
    page = Person.objects.get(dataset=small_dataset(world)).get_absolute_url()
    return Action(world.admin, page, button("Opt out"), logged("opt-out", world.admin), "has opted out")


@posts_to("privacy:opt-out-by-id")
def opt_out_ahead(world):
    page = f"/datasets/{small_dataset(world)}/people/?q={world.name}"
    return Action(world.admin, page, button("Opt out"), logged("opt-out", world.admin), "never be a seed")


@posts_to("privacy:same-people")
def link_data_sets(world):
    dataset, user_id = small_dataset(world), f"ann-{world.name}"
    elsewhere = tables([(user_id, "bar", "2024-05-02T08:00Z")], [("bar", 48.2, 16.4, "Bar", [])])
    add_tables(name=f"{world.name}-b", tables=elsewhere)
    opt_out_id(dataset=dataset, user_id=user_id)
    page, effects = dataset.get_absolute_url(), logged("import", world.admin)
    return Action(world.admin, page, button("The same people"), effects, "holds in both", "no longer open")


@posts_to("privacy:erase")
def erase(world):
    page = f"/people/{Person.objects.get(dataset=small_dataset(world)).pk}/erase/"
    effects = logged("erasure", world.admin)
    return Action(world.admin, page, button("Erase"), effects, "is erased", "erased already|no longer there")


@posts_to("privacy:erase-by-id")
def erase_ahead(world):
    page, effects = f"/datasets/{small_dataset(world)}/erase/", logged("erasure", world.admin)
    return Action(
        world.admin, page, button("Erase"), effects, "drop its rows", "already|drop its rows", {"user_id": world.name}
    )
