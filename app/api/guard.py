"""Who may call: holders of the key or, without one, programs on this machine but not foreign web pages."""

import re
from secrets import compare_digest

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_for
from app.errors import ForeignCaller, Unauthorized
from app.settings import Settings
from mrgl.errors import MrglError

_PUBLIC_PATH = re.compile(r"/(|health/(live|ready)|openapi\.json|docs|(docs|static)/.*|favicon\.ico)")
_LOOPBACK_HOST = re.compile(rb"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._origins = {origin.encode() for origin in settings.cors_origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (problem_for(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> MrglError | None:
        headers = dict(scope["headers"])
        if self._key:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            holds_key = scheme.lower() == b"bearer" and compare_digest(key.strip(), self._key)
            if holds_key or _PUBLIC_PATH.fullmatch(scope["path"]):
                return None
            return Unauthorized("Send the service's key in the header 'Authorization: Bearer KEY'.")
        # A page that points its own name at 127.0.0.1 shows in Host; one that posts across sites, in Origin.
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not _LOOPBACK_HOST.fullmatch(host):
            return ForeignCaller("Without MRGL_API_KEY, the Host must be localhost, 127.0.0.1 or [::1].")
        if origin is not None and origin != b"http://" + host and origin not in self._origins:
            return ForeignCaller(
                "Pages from this Origin may not call the service. Add it to MRGL_CORS_ORIGINS."
            )
        return None
