"""The pages' types are generated from the routes, so every route must say what it answers."""

from typing import Any, get_type_hints

import pytest
from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import JSONResponse
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, RootModel

from punnet.annotate.app import api_routes


def untyped_routes(router):
    app = FastAPI()
    app.include_router(router)
    described = app.openapi()

    def is_bare(schema):
        if "$ref" in schema:
            model = described["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
            return model.get("additionalProperties") is True and "properties" not in model
        parts = [schema["items"]] if "items" in schema else schema.get("anyOf")
        return any(map(is_bare, parts)) if parts else schema.get("type", "object") == "object"

    found = []
    for route in iter_route_contexts(app.routes):
        returned = get_type_hints(route.endpoint).get("return")
        is_file = isinstance(returned, type) and issubclass(returned, Response)
        if not getattr(route, "include_in_schema", False) or returned is type(None):
            continue
        if is_file and returned is not JSONResponse:
            continue
        (method,) = route.methods
        answer = described["paths"][route.path_format][method.lower()]["responses"]["200"]
        if is_bare(answer["content"]["application/json"]["schema"]):
            found.append(f"{method} {route.path}")
    return found


def test_no_route_returns_a_bare_dict():
    assert untyped_routes(api_routes()) == []


class Count(BaseModel):
    fruit: int


@pytest.mark.parametrize(
    ("returned", "bare"),
    [
        (Count | None, False),
        (list[Count], False),
        (RootModel[dict[str, int]], False),
        (int, False),
        (dict[str, int], True),
        (list[dict[str, Any]] | None, True),
        (RootModel[dict[str, Any]], True),
        (Any, True),
        (JSONResponse, True),
    ],
)
def test_what_counts_as_bare(returned, bare):
    def route() -> returned: ...

    router = APIRouter()
    router.get("/route")(route)
    assert untyped_routes(router) == ["GET /route"] * bare
