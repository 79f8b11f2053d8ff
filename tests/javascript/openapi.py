"""Prints the OpenAPI description of the pages' routes, from which their types are generated."""

import json

from fastapi import FastAPI

from punnet.annotate.app import api_routes


def description():
    app = FastAPI()
    app.include_router(api_routes())
    return app.openapi()


if __name__ == "__main__":
    print(json.dumps(description()))
