from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from apps.datasets.models import Dataset, Person
from locpromo.web.admin import ReadOnlyAdmin


@admin.register(Person)
class PersonAdmin(ReadOnlyAdmin):
    """Finds a person in any data set, and links to their erasure."""

    search_fields = ("external_id",)
    search_help_text = "The whole id."
    readonly_fields = ("erasure",)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["external_id", "dataset", "checkin_count", "opted_out", "erasure"]

    def get_list_select_related(self, request: HttpRequest) -> list[str]:
        return ["dataset"]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        """Search by the whole id. Naming every data set lets the search use their indexes."""
        datasets = list(Dataset.objects.values_list("pk", flat=True))
        return queryset.filter(dataset__in=datasets, external_id=search_term) if search_term else queryset, False

    def erasure(self, person: Person) -> str:
        """Link to the page that erases the person."""
        return format_html('<a href="{}">Erase…</a>', reverse("privacy:erase", args=[person.pk]))
