from typing import Any

import msgspec
from django.db import models


class StructField(models.JSONField):
    """A JSON column that is read and written as a msgspec struct. Migrations see it as plain JSON."""

    def __init__(self, struct: type[msgspec.Struct], **options: Any) -> None:
        self.struct = struct
        super().__init__(default=struct, **options)

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options | {"default": dict}

    def clone(self) -> Any:
        return models.JSONField(**self.deconstruct()[3])

    def from_db_value(self, value: str | None, *args: Any) -> Any:
        return value and msgspec.json.decode(value, type=self.struct)

    def get_prep_value(self, value: Any) -> Any:
        return msgspec.to_builtins(value)
