"""The OpenAPI document. `python -m flocktrack_service.api > openapi.json` writes it."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from flocktrack_service.api.problems import MEDIA_TYPE
from flocktrack_service.protocol import ErrorMessage, FrameHeader, Problem, Ready

BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

_REFERENCE = "#/components/schemas/{model}"
_BODIES: list[type[BaseModel]] = []


def json_body(model: type[BaseModel], required: bool = False) -> dict[str, Any]:
    """Describes a body that the route reads itself, within its limits and off the event loop."""
    _BODIES.append(model)
    content = {"application/json": {"schema": reference(model.__name__)}}
    return {"requestBody": {"required": required, "content": content}}


def file_body(description: str) -> dict[str, Any]:
    """Plain bytes, since client generators pass over a call whose media type they do not know."""
    return {"requestBody": {"required": True, "description": description, "content": BINARY}}


def describe(app: FastAPI, private: tuple[str, ...]) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    models: list[type[BaseModel]] = [*_BODIES, FrameHeader, Ready, ErrorMessage, Problem]
    _, extra = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    schemas = extra["$defs"] | document["components"]["schemas"]
    document["components"] = {
        "schemas": {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name},
        "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
    }
    problem = {"description": "A refusal.", "content": {MEDIA_TYPE: {"schema": reference("Problem")}}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": problem, "5XX": problem}
            if path.startswith(private):
                operation["security"] = [{"bearer": []}, {}]
    document["x-websocket"] = {
        "path": "/sessions/{id}/stream?mode=lossless|live&after=&explain=",
        "description": "Each binary message is one frame. Text messages are JSON.",
        "send": reference("FrameHeader"),
        "receive": {"oneOf": [reference(name) for name in ("Ready", "Result", "ErrorMessage")]},
    }
    return document


def reference(name: str) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=name)}
