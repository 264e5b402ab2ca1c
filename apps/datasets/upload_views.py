"""The upload pages: drop files, check how they are read, import.

The review form carries every choice, so what a tab shows never depends on what another has chosen.
"""

import hashlib
import json
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from apps.accounts.permissions import for_analysts
from apps.datasets import uploads
from apps.datasets.jobs import import_files, start_upload
from apps.datasets.models import Dataset, Upload
from apps.jobs.models import Job, JobStatus
from locpromo.intake.advice import column_option
from locpromo.intake.layouts import FIELDS, NOUNS
from locpromo.intake.limits import UPLOAD_BYTES
from locpromo.intake.options import SEPARATORS
from locpromo.intake.previewing import FilePreview, Preview
from locpromo.web.forms import time_zones
from locpromo.web.pages import SignedInRequest, render_page

TEXT_OPTIONS = ("timezone", "date_order", "encoding", "separator", "sheet")
CHOSEN = "="  # before a column's name in the form, so that "none" and "as detected" are no column's name
SAME_PEOPLE = "same."  # before a data set's name in the form
ANSWERS = {"yes": True, "no": False}
NOT_AS_SHOWN = "Nothing was imported, since the preview was out of date. Check this one, then import."


@for_analysts
def choose(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        return redirect(uploads.keep(name=request.POST.get("name", "").strip(), files=request.FILES.getlist("files")))
    datasets = Dataset.objects.visible_to(request.user).values_list("name", flat=True)
    context = {"name": request.GET.get("name", ""), "limit": UPLOAD_BYTES, "datasets": datasets}
    return render(request, "datasets/upload.html", context)


choose.body_limit = uploads.BODY_LIMIT  # type: ignore[attr-defined]


@for_analysts
def review(request: SignedInRequest, upload: str) -> HttpResponse:
    found = Upload.objects.visible_to(request.user).filter(pk=upload).first()
    if found is None:
        return _after_the_upload(request, upload)
    if found.job and not found.job.finished:
        messages.info(request, "These files are being imported already.")
        return redirect(found.job)
    if "discard" in request.POST:
        found.delete()
        messages.success(request, "The files are discarded.")
        return redirect("datasets:index")
    if request.method == "POST":
        _remember(found, request.POST)
    preview, answers = uploads.look(found)
    adding = Dataset.objects.filter(name=found.dataset_name).exists()
    shown = _fingerprint(found, preview, adding)
    importing = "import" in request.POST and not preview.problem
    if importing and request.POST.get("shown", shown) == shown:
        return redirect(start_upload(upload=found, user=request.user))
    tables = _tables(preview, found.options["columns"])
    context = {
        "upload": found,
        "preview": preview,
        "shown": shown,
        "outdated": NOT_AS_SHOWN if importing else "",
        "files": list(zip(found.file_names, found.roles, strict=True)),
        "questions": sorted(answers.items()),
        "tables": tables,
        "problem_at": _field_of_problem(preview, tables, answers),
        "adding": adding,
        "nouns": NOUNS,
        "separators": SEPARATORS,
        "zones": time_zones(),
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


def _remember(upload: Upload, form: QueryDict) -> None:
    values = {name: str(form[name]).replace("\0", "") for name in form if "\0" not in name}
    roles = [values.get(f"role-{position}", "") for position in range(len(upload.file_names))]
    columns: dict[str, dict[str, str]] = {}
    for role, fields in FIELDS.items():
        for name in fields:
            if (choice := values.get(f"{role}.{name}", "")).startswith(CHOSEN):
                columns.setdefault(role, {})[name] = choice.removeprefix(CHOSEN)
    upload.roles = [role if role in FIELDS else "" for role in roles]
    upload.options = {name: values.get(name, "") for name in TEXT_OPTIONS} | {"columns": columns}
    upload.answers = {
        name.removeprefix(SAME_PEOPLE): ANSWERS.get(value)
        for name, value in values.items()
        if name.startswith(SAME_PEOPLE)
    }
    Upload.objects.filter(pk=upload.pk).update(roles=upload.roles, options=upload.options, answers=upload.answers)


def _fingerprint(upload: Upload, preview: Preview, adding: bool) -> str:
    """Digest how a preview read the files, so that an import can tell whether it is the one that was shown."""
    options = [upload.options[name] or "" for name in TEXT_OPTIONS]
    reading = [upload.roles, options, [file.mapping for file in preview.files], adding]
    return hashlib.sha256(json.dumps(reading, sort_keys=True).encode()).hexdigest()


def _tables(preview: Preview, columns: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    """Columns are chosen for a role, so of several sheets of one role only the first has the fields."""
    tables, roles = [], set()
    for file in preview.files:
        labels = {column: FIELDS[file.role][name].label for name, column in file.mapping.items()}
        fields = [] if file.role in roles else _fields(file, columns.get(file.role, {}))
        heads = [(column, labels.get(column)) for column in file.columns]
        tables.append({"file": file, "noun": NOUNS[file.role], "fields": fields, "heads": heads})
        roles.add(file.role)
    return tables


def _fields(file: FilePreview, chosen: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "option": column_option(file.role, name),
            "about": about,
            "column": file.mapping.get(name),
            "chosen": chosen.get(name),
        }
        for name, about in FIELDS[file.role].items()
    ]


def _field_of_problem(preview: Preview, tables: list[dict[str, Any]], answers: dict[str, Any]) -> dict[str, str]:
    """Find the first field on the page that would mend the problem, as its option and its element's id."""
    ids = {name: name for name in TEXT_OPTIONS} | {"roles": "role-0"}
    ids |= {"same_people_as": "same-0"} if answers else {}
    ids |= {field["option"]: f"{table['file'].role}-{field['name']}" for table in tables for field in table["fields"]}
    return next(({"option": option, "id": ids[option]} for option in preview.problem_options if option in ids), {})
