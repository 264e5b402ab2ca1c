"""The upload pages: drop files, check how they are read, import."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from apps.accounts.permissions import for_analysts
from apps.datasets import uploads
from apps.datasets.jobs import start_upload
from apps.datasets.models import Dataset, Upload
from locpromo.errors import Refusal
from locpromo.intake.layouts import FIELDS, NOUNS
from locpromo.intake.limits import UPLOAD_BYTES
from locpromo.intake.options import SEPARATORS
from locpromo.intake.previewing import FilePreview
from locpromo.web.forms import time_zones
from locpromo.web.pages import SignedInRequest, render_page

TEXT_OPTIONS = ("timezone", "date_order", "encoding", "separator", "sheet")
CHOSEN = "="  # before a column's name in the form, so that "none" and "as detected" are no column's name


@for_analysts
def choose(request: SignedInRequest) -> HttpResponse:
    context: dict[str, Any] = {"name": request.POST.get("name") or request.GET.get("name", ""), "limit": UPLOAD_BYTES}
    if request.method == "POST":
        try:
            return redirect(uploads.keep(name=context["name"].strip(), files=request.FILES.getlist("files")))
        except Refusal as refusal:
            context["problem"] = str(refusal)
    context["datasets"] = Dataset.objects.visible_to(request.user).values_list("name", flat=True)
    return render(request, "datasets/upload.html", context, status=400 if "problem" in context else 200)


choose.body_limit = uploads.BODY_LIMIT  # type: ignore[attr-defined]


@for_analysts
def review(request: SignedInRequest, upload: str) -> HttpResponse:
    found = get_object_or_404(Upload.objects.visible_to(request.user), pk=upload)
    if found.job and not found.job.finished:
        return redirect(found.job)
    if "discard" in request.POST:
        found.delete()
        return redirect("datasets:index")
    if request.method == "POST":
        _remember(found, request.POST)
        if "import" in request.POST:
            return redirect(start_upload(upload=found, user=request.user))
    preview = uploads.look(found)
    context = {
        "upload": found,
        "preview": preview,
        "files": list(zip(found.file_names, found.roles, strict=True)),
        "tables": [_table(file, found.options["columns"].get(file.role, {})) for file in preview.files],
        "adding": Dataset.objects.filter(name=found.dataset_name).exists(),
        "nouns": NOUNS,
        "separators": SEPARATORS.values(),
        "zones": time_zones(),
    }
    return render_page(request, "datasets/review.html", "datasets/_review.html", context)


def _remember(upload: Upload, form: QueryDict) -> None:
    roles = [str(form.get(f"role-{position}", "")) for position in range(len(upload.file_names))]
    roles = [role if role in FIELDS else "" for role in roles]
    options: dict[str, Any] = {name: str(form.get(name, "")).replace("\0", "") for name in TEXT_OPTIONS}
    columns: dict[str, dict[str, str]] = {}
    # Columns chosen for one file, or for one way of splitting it, mean nothing for another.
    if roles == upload.roles and all(options[n] == (upload.options[n] or "") for n in ("separator", "sheet")):
        for role, fields in FIELDS.items():
            for name in fields:
                if (choice := str(form.get(f"{role}.{name}", "")).replace("\0", "")).startswith(CHOSEN):
                    columns.setdefault(role, {})[name] = choice.removeprefix(CHOSEN)
    upload.roles, upload.options = roles, options | {"columns": columns}
    upload.save(update_fields=["roles", "options"])


def _table(file: FilePreview, chosen: dict[str, str]) -> dict[str, Any]:
    fields = [
        {"name": name, "about": about, "column": file.mapping.get(name), "chosen": chosen.get(name)}
        for name, about in FIELDS[file.role].items()
    ]
    used = {column: FIELDS[file.role][name].label for name, column in file.mapping.items() if name in FIELDS[file.role]}
    heads = [(column, used.get(column)) for column in file.columns]
    return {"file": file, "noun": NOUNS[file.role], "fields": fields, "heads": heads}
