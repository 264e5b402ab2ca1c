"""The upload pages: drop files, check how they are read, import.

The review form carries every choice, so what a tab shows never depends on what another has chosen.
"""

import hashlib
import json

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.permissions import for_analysts
from apps.datasets import uploads
from apps.datasets.forms import ReviewForm, UploadForm
from apps.datasets.jobs import import_files, start_upload
from apps.datasets.models import Dataset, Upload
from apps.jobs.models import Job, JobStatus
from locpromo.intake.limits import UPLOAD_BYTES
from locpromo.intake.options import TEXT_OPTIONS
from locpromo.intake.previewing import Preview
from locpromo.web.forms import cleaned
from locpromo.web.pages import SignedInRequest, render_page

NOT_AS_SHOWN = "Nothing was imported, since the preview was out of date. Check this one, then import."


@for_analysts
def choose(request: SignedInRequest) -> HttpResponse:
    """Take files for a data set, and go on to their review."""
    if request.method == "POST":
        return redirect(uploads.save_upload(**cleaned(UploadForm(request.POST, request.FILES))))
    form = UploadForm(initial={"name": request.GET.get("name")}, auto_id="%s")
    names = Dataset.objects.visible_to(request.user).values_list("name", flat=True)
    return render(request, "datasets/upload.html", {"form": form, "limit": UPLOAD_BYTES, "names": names})


choose.body_limit = uploads.BODY_LIMIT


@for_analysts
def review(request: SignedInRequest, upload: str) -> HttpResponse:
    """Show how an upload will be read, take corrections, and import or discard it."""
    pending = Upload.objects.visible_to(request.user).filter(pk=upload).first()
    if pending is None:
        return _after_the_upload(request, upload)
    if pending.job and not pending.job.finished:
        messages.info(request, "These files are being imported already.")
        return redirect(pending.job)
    if "discard" in request.POST:
        pending.delete()
        messages.success(request, "The files are discarded.")
        return redirect("datasets:index")
    if request.method == "POST":
        ReviewForm(pending, request.POST).save()
    preview, answers = uploads.preview_upload(pending)
    adding = Dataset.objects.filter(name=pending.dataset_name).exists()
    shown = _fingerprint(pending, preview, adding)
    importing = "import" in request.POST and not preview.problem
    if importing and request.POST.get("shown", shown) == shown:
        return redirect(start_upload(upload=pending, user=request.user))
    form = ReviewForm.from_upload(pending, answers)
    context = {
        "upload": pending,
        "preview": preview,
        "form": form,
        "tables": form.tables(preview),
        "problem_field": form.add_problem(preview),
        "shown": shown,
        "outdated": NOT_AS_SHOWN if importing else "",
        "adding": adding,
    }
    return render_page(request, "datasets/review.html", "datasets/_review.html", context)


def _after_the_upload(request: SignedInRequest, upload: str) -> HttpResponse:
    """Say what became of an upload that is gone, and go on from there."""
    imports = Job.objects.visible_to(request.user).filter(kind=import_files.name, status=JobStatus.DONE)
    if job := imports.filter(parameters__upload=str(upload)).first():
        messages.info(request, "These files have been imported already.")
        return redirect(job)
    messages.info(request, "Those files were discarded, or are no longer kept, and were not imported.")
    return redirect("datasets:upload")


def _fingerprint(upload: Upload, preview: Preview, adding: bool) -> str:
    """Digest how a preview read the files, so that an import can tell whether it is the one that was shown."""
    options = [upload.options[name] or "" for name in TEXT_OPTIONS]
    reading = [upload.roles, options, [file.mapping for file in preview.files], adding]
    return hashlib.sha256(json.dumps(reading, sort_keys=True).encode()).hexdigest()
