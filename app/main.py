"""The API process. `mrgl serve` starts it with the descriptor of a listening socket."""

import gc
import socket
import sys
from importlib.metadata import version
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from app.api import aliases, components, datasets, exports, health, models, pages, predictions, problems
from app.api.guard import Guard
from app.api.observer import Observer
from app.api.services import Services
from app.errors import StoreUnavailable, UnsafeStore
from app.logs import configure_logs, log
from app.processes import MISCONFIGURED
from app.settings import Settings
from app.tables import warm_up


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add what the guard and the error handlers do, which FastAPI cannot see."""
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = problems.Problem.model_json_schema()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def create_app(services: Services) -> FastAPI:
    app = _Api(
        title="mrgl",
        version=version("mrgl"),
        summary="Sparse additive models by the multi-resolution group lasso.",
        lifespan=lambda _app: services.running(),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.services = services
    # Routes are tried in order, so the busiest come first.
    for resource in (predictions, models, components, exports, datasets, aliases):
        app.include_router(resource.router, responses=problems.documented(401, 403, 422, 503))
    app.include_router(health.router)
    pages.add_to(app)
    problems.add_handlers(app)

    # The last one added is the first to see a request.
    app.add_middleware(Guard, settings=services.settings)
    if origins := services.settings.cors_origins:
        exposed = ["ETag", "Location", "Retry-After", "X-Request-Id", "Content-Disposition"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=exposed,
        )
    app.add_middleware(Observer)
    return app


class _Server(uvicorn.Server):
    def __init__(self, services: Services) -> None:
        app = create_app(services)
        options: dict[str, Any] = {
            "log_config": None,
            "access_log": False,
            "proxy_headers": False,
            "ws": "none",
        }
        super().__init__(uvicorn.Config(app, timeout_graceful_shutdown=5, timeout_keep_alive=75, **options))
        self._services = services

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._services.closing.set()  # Held requests are answered now, and not cut off.
        super().handle_exit(sig, frame)


def main() -> None:
    settings = Settings()
    configure_logs(settings.log_level, "api")
    services = Services(settings)
    try:
        services.store.blobs.check()
    except UnsafeStore as error:
        log.error(str(error), code=error.code)
        sys.exit(MISCONFIGURED)
    except StoreUnavailable as error:
        log.error(str(error), code=error.code)  # It may come back, and until then the probe says so.
    server = _Server(services)
    warm_up()
    gc.freeze()  # Full collections would otherwise pause requests to walk every imported module.
    listener = socket.socket(fileno=int(sys.argv[1]))
    listener.set_inheritable(False)
    server.run([listener])


if __name__ == "__main__":
    main()
