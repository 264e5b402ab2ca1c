"""Django's admin, as a window on every table. Changes go through the product's own rules, so it is read-only."""

from functools import cached_property
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.core.paginator import Paginator
from django.db import models
from django.http import HttpRequest

from locpromo.web.api import COUNT_LIMIT

LISTED_FIELDS = 8


class BoundedPaginator(Paginator):
    """A paginator that stops counting at `COUNT_LIMIT` rows."""

    @cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[:COUNT_LIMIT].count()  # type: ignore[attr-defined]


class ReadOnlyAdmin(admin.ModelAdmin):
    """An admin page that changes nothing, and never counts, sorts or joins a whole table."""

    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    ordering = ("-pk",)
    list_per_page = 50

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        bulky = models.JSONField, models.BinaryField
        fields = [
            field.attname for field in self.opts.concrete_fields if field.editable and not isinstance(field, bulky)
        ]
        return fields[:LISTED_FIELDS]

    def get_list_select_related(self, request: HttpRequest) -> list[str]:
        """Join the related rows, since a row's own name may need theirs."""
        return [field.name for field in self.opts.concrete_fields if getattr(field, "db_constraint", False)]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def register_the_rest() -> None:
    """Show each of our models that has no page yet, and libraries' models too, read-only."""
    admin.site.site_header = admin.site.site_title = "locpromo"
    for model in apps.get_models():
        ours, registered = model.__module__.startswith("apps."), admin.site.is_registered(model)
        # Libraries register editable pages, which would switch off a schedule or lift a lock-out unrecorded.
        if registered and not ours:
            admin.site.unregister(model)
        if ours != registered and model is not Group:  # roles decide everything, so groups mean nothing
            admin.site.register(model, ReadOnlyAdmin)
