"""Small helpers for page views."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from apps.accounts.models import User
from locpromo.spreadsheets import to_spreadsheet


class SignedInRequest(HttpRequest):
    """The type of a request that has passed the sign-in check."""

    user: User


def is_partial(request: HttpRequest) -> bool:
    """Whether htmx asks for part of a page."""
    return request.headers.get("HX-Request-Type") == "partial"


def is_from_script(request: HttpRequest) -> bool:
    """Whether htmx or static/js/forms.js asks, and stays on its page if the answer is an error."""
    return is_partial(request) or "X-Form-Script" in request.headers


def render_page(request: HttpRequest, page: str, fragment: str, context: dict[str, Any]) -> HttpResponse:
    """Render the template `page`, or only `fragment` where htmx asks for that part of it."""
    return render(request, fragment if is_partial(request) else page, context)


@dataclass(frozen=True)
class Page:
    """One page of a list's rows, with the numbers of its neighbours."""

    rows: list[Any]
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet, size: int = 25) -> Page:
    """Fetch the page of rows that the query string names, without counting them all."""
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 9 else 1
    fetched = list(rows[(number - 1) * size : number * size + 1])
    return Page(fetched[:size], number - 1 or None, number + 1 if len(fetched) > size else None)


def spreadsheet_download(frame: pl.DataFrame, title: str) -> HttpResponse:
    """Answer with a table as a file for a spreadsheet."""
    sheet = to_spreadsheet(frame)
    disposition = content_disposition_header(True, f"{slugify(title)}{sheet.suffix}")
    return HttpResponse(sheet.content, sheet.media_type, headers={"Content-Disposition": disposition})
