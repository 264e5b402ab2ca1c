"""The OpenAPI schema's refusals. They come from middleware and shared rules, so no route lists its own."""

from typing import Any

from drf_spectacular import openapi
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated

DESCRIPTIONS = {
    "202": "The answer is still being worked out. Ask the same again.",
    "400": "The request cannot be carried out as it stands.",
    "401": "The token is missing, unknown or revoked.",
    "403": "Your role does not allow this, or a signed-in browser sent no CSRF token.",
    "404": "What the request names is not there, or is not yours to see.",
    "408": "The request's body did not arrive in time.",
    "409": "Something else stands in the way, such as an import that is running.",
    "413": "The request's body is too large.",
    "415": "The request's body is of a type that this route does not read.",
    "429": "There were too many requests in a short time.",
    "503": "The database, the disk or the storage is out of order.",
}
RETRIED = {"202", "409", "429", "503"}
RETRY_AFTER = {"description": "Seconds after which the same request may work.", "schema": {"type": "integer"}}


class ProblemSerializer(serializers.Serializer):
    """The body of every refusal."""

    detail = serializers.CharField(help_text="Why, in plain words.")
    fields = serializers.JSONField(required=False, help_text="What is wrong, by field.")  # type: ignore[assignment]
    options = serializers.JSONField(required=False, help_text="The options that would mend it.")


class AutoSchema(openapi.AutoSchema):
    """Describes each route with the refusals that it can give."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        """Add the refusals that a route can give, and a body to each answer that has only words."""
        operation = super().get_operation(*args, **kwargs)
        if operation is None:
            return None
        responses = operation["responses"]
        for status in self._refusals(operation):
            responses.setdefault(status, {"description": DESCRIPTIONS[status]})
        problem = {"application/json": {"schema": self.resolve_serializer(ProblemSerializer(), "response").ref}}
        for status, response in responses.items():
            if status in DESCRIPTIONS and "content" not in response:
                response["content"] = problem
                if status in RETRIED:
                    response["headers"] = {"Retry-After": RETRY_AFTER}
        return operation | {"responses": dict(sorted(responses.items()))}

    def _refusals(self, operation: dict[str, Any]) -> set[str]:
        statuses = {"400", "401", "503"}
        if any(type(permission) is not IsAuthenticated for permission in self.view.get_permissions()):
            statuses.add("403")
        if any(parameter["in"] == "path" for parameter in operation.get("parameters", ())):
            statuses.add("404")
        if "202" in operation["responses"]:  # it starts a job, and those are rationed
            statuses.add("429")
        if self.method not in SAFE_METHODS:
            statuses |= {"403", "404", "408", "409", "413", "429"}
        if "requestBody" in operation:
            statuses.add("415")
        return statuses

    def _insert_field_validators(self, field: Any, schema: dict[str, Any]) -> None:
        super()._insert_field_validators(field, schema)
        # Python's \w takes any letter and a schema's only ASCII, so a client would reject names such as "Zürich".
        if r"\w" in schema.get("pattern", ""):
            del schema["pattern"]
