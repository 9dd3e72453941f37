"""The dashboard and the API docs. Every file that they load is served from here."""

from os import PathLike, stat_result
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

# The page shows users' text and holds the key, so it may run only our files and talk only to us.
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)


class _Files(StaticFiles):
    def file_response(
        self, full_path: PathLike[str] | str, stat_result: stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        # Without `no-cache`, a browser could mix the modules of two releases.
        response.headers.update({"Cache-Control": "no-cache", "Content-Security-Policy": _POLICY})
        return response


def add_to(app: FastAPI) -> None:
    ours = _Files(directory=Path(__file__).parents[1] / "dashboard" / "static")

    def serve(path: str, name: str) -> None:
        async def page(request: Request) -> Response:
            return await ours.get_response(name, request.scope)

        app.add_route(path, page, include_in_schema=False)

    serve("/", "index.html")
    serve("/docs", "docs.html")
    serve("/favicon.ico", "icon.svg")
    app.mount("/static/swagger", _Files(packages=[("fastapi_offline", "static")]))
    app.mount("/static", ours)
