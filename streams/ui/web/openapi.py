"""The OpenAPI document, made from the routes and their types."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from geosim.scoring.metrics import METRICS
from geosim.scoring.slots import TIMINGS
from geosim.streams.model import calls
from geosim.streams.service.remote import Problem
from geosim.streams.ui.web.guard import PROBES
from geosim.streams.ui.web.routes import JSON, QUERY, Route

_CHOICES = {"metric": list(METRICS), "timing": list(TIMINGS)}
_KEY = {"name": "key", "in": "path", "required": True, "schema": {"type": "string", "pattern": "^[0-9a-fA-F]{16}$"}}
_PROBLEMS = {
    "400": "The call is mistaken.",
    "401": "The token is missing or wrong.",
    "403": "The token is read-only, or there is none and the call comes from another site.",
    "404": "There is nothing at this path.",
    "409": "The campaign is not at the version that the call names.",
    "413": "The body is too large.",
    "503": "Part of the cluster cannot answer now. Asking again may succeed.",
}


def document(routes: Sequence[Route]) -> dict[str, Any]:
    types = [Problem, *(route.answer for route in routes), *(route.body for route in routes if route.body)]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(types, schemas, strict=True))
    for kind in calls.CALLS:
        for name, schema in components.get(kind.__name__, {}).get("properties", {}).items():
            if name in _CHOICES:
                schema["enum"] = _CHOICES[name] + [None] * ("anyOf" in schema)
    problems = {
        status: {"description": text, "content": {JSON: {"schema": schema_of[Problem]}}}
        for status, text in _PROBLEMS.items()
    }

    def operation(route: Route) -> dict[str, Any]:
        answer = {"description": "The answer.", "content": {route.media: {"schema": schema_of[route.answer]}}}
        found: dict[str, Any] = {
            "operationId": route.name,
            "summary": re.sub(r"(?<=.)[A-Z]", lambda letter: f" {letter[0].lower()}", route.name),
            "description": f"{route.description} {'Needs the admin token, and is audited.' * route.admin}".strip(),
            "responses": {"200": answer} | {code: {"$ref": f"#/components/responses/{code}"} for code in problems},
        }
        if route.body:
            required = any(field.required for field in msgspec.structs.fields(route.body))
            found["requestBody"] = {"required": required, "content": {JSON: {"schema": schema_of[route.body]}}}
        if "{key}" in route.path:
            fields = components[calls.GetNeighbours.__name__]["properties"]
            query = [{"name": name, "in": "query", "allowEmptyValue": True, "schema": fields[name]} for name in QUERY]
            found["parameters"] = [_KEY, *query]
        return found | ({"security": []} if route.path in PROBES else {})

    return {
        "openapi": "3.1.0",
        "info": {"title": "geosim", "version": version("geosim"), "description": "Raw ids travel only in bodies."},
        "paths": {route.path: {route.method: operation(route)} for route in routes},
        "security": [{"token": []}],
        "components": {
            "schemas": components,
            "responses": problems,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
