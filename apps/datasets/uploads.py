"""Files on their way in: saved, previewed, and handed to an import."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models.functions import Now

from apps.datasets import apostrophes, importing, links, redacting, tombstones
from apps.datasets.link_decisions import Answers, UnclearPeople
from apps.datasets.models import Dataset, Upload
from apps.datasets.services import VenueFinder, checked_name
from apps.jobs.models import UNFINISHED
from locpromo.errors import Refusal
from locpromo.intake.layouts import FIELDS, NOUNS
from locpromo.intake.limits import MIB, UPLOAD_BYTES
from locpromo.intake.options import Options, Source
from locpromo.intake.previewing import Preview, preview
from locpromo.intake.reading import guess_role
from locpromo.intake.tables import Tables
from locpromo.storage import delete_folder, local_folder

BODY_LIMIT = len(FIELDS) * UPLOAD_BYTES + MIB
KEPT_FOR = timedelta(days=1)


def save_upload(
    *,
    name: str,
    files: Sequence[UploadedFile],
    roles: Sequence[str] = (),
    options: Options | None = None,
    answers: Answers | None = None,
) -> Upload:
    """Store files until they are imported. Without `roles`, each file's content says what it holds."""
    if not 1 <= len(files) <= len(FIELDS):
        raise Refusal(
            "Choose one to three files: check-ins, and if you have them, venues and friendships.", options=["files"]
        )
    for file in files:
        if (file.size or 0) > UPLOAD_BYTES:
            raise Refusal(
                f"{file.name} is over {UPLOAD_BYTES // MIB:,} MiB. Compress it, or split it.", options=["files"]
            )
    file_names = redacting.without_erased([str(file.name) for file in files])
    upload = Upload(dataset_name=checked_name(name), file_names=file_names, answers=answers or {})
    try:
        for position, file in enumerate(files):
            default_storage.save(f"{upload.folder}/{position}", file)
        upload.roles, upload.options = list(roles) or _guess_roles(upload), asdict(options or Options())
        with transaction.atomic():
            upload.save()
    except BaseException:
        delete_folder(upload.folder)
        raise
    return upload


def all_sources(upload: Upload) -> list[Source]:
    """Return an upload's files, in order, as the reader takes them."""
    folder = local_folder(upload.folder)
    return [Source(folder / str(position), name) for position, name in enumerate(upload.file_names)]


def check_roles(roles: Sequence[str]) -> None:
    """Refuse roles that name no table, or one table twice."""
    for role in FIELDS:
        if roles.count(role) > 1:
            message = f"Two files are marked as {NOUNS[role]}. Import one now, and add the other afterwards."
            raise Refusal(message, options=["roles"])
    if not any(roles):
        raise Refusal("Say what at least one of the files holds.", options=["roles"])


def by_role(sources: Sequence[Source], roles: Sequence[str]) -> dict[str, Source]:
    """Key files by the table that each holds, without those that are left out."""
    check_roles(roles)
    return {role: source for role, source in zip(roles, sources, strict=True) if role}


def preview_upload(upload: Upload) -> tuple[Preview, dict[str, bool | None]]:
    """Preview an upload. With it come the upload's answers, and the questions that its rows raise."""
    name, answers = upload.dataset_name, dict(upload.answers)
    existing = Dataset.objects.filter(name=name).first()
    # Until it is clear whose people these are, nobody who was erased anywhere is shown.
    people_of: list[str] | None = [name] if existing else None

    def check(tables: Tables) -> None:
        nonlocal people_of
        tombstones.erased_among(name, tables.user_ids().head(1))  # refuses if a secret key is missing
        try:
            decision = importing.check_tables(name, apostrophes.unescaped(tables, existing) or tables, answers)
            settled = decision.same | (links.datasets_with_known_link(name) if existing else set())
            if unanswered := sorted(other for other in answers.keys() - settled if answers[other] is None):
                raise UnclearPeople(unanswered)
        except UnclearPeople as unclear:
            answers.update(dict.fromkeys(unclear.names))
            people_of = None
            raise
        people_of = [name, *decision.same]

    try:
        sources, options = by_role(all_sources(upload), upload.roles), Options(**upload.options)
    except Refusal as refusal:
        return Preview([], [], [], [], str(refusal), problem_options=refusal.options), answers
    shown = preview(sources, options, VenueFinder(existing) if existing else None, check)
    return redacting.redact_preview(shown, people_of), answers


def delete_expired() -> None:
    """Delete the uploads that have waited too long, unless they are being imported."""
    Upload.objects.filter(created_at__lt=Now() - KEPT_FOR).exclude(job__status__in=UNFINISHED).delete()


def _guess_roles(upload: Upload) -> list[str]:
    """Guess what each file holds. One that gives no hint takes the first free role, to show what is wrong."""
    guesses = [guess_role(source) for source in all_sources(upload)]
    free = (role for role in FIELDS if role not in guesses)
    return [guess or next(free) for guess in guesses]
