"""The explorer's web server: who may ask, and what."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import web

from interplex.core.errors import InputError, InterplexError
from interplex.database import Database
from interplex.explorer.session import Session
from interplex.plots.viewer.pages import page

HOST = "127.0.0.1"
#: The browser keeps the history of queries for each port, so one is preferred.
USUAL_PORT = 8687
_CALLS = ("start", "layers", "results", "result", "query", "node_layers", "neighbours")
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def serving(
    db: Database, dataset: str | None = None, *, port: int | None = None, write: bool = False
) -> AsyncIterator[str]:
    """Serve on loopback, and give the page's address with its token."""
    session, token = Session(db, dataset, write), secrets.token_urlsafe(24)
    runner = web.AppRunner(_application(session, token), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, USUAL_PORT if port is None else port).start()
        except OSError as error:
            if port is not None:
                raise InputError(f"Cannot listen on port {port}: {error.strerror}.") from None
            await web.TCPSite(runner, HOST, 0).start()
        yield f"http://{HOST}:{runner.addresses[0][1]}/?token={token}"
    finally:
        with suppress(InterplexError):
            for ticket in list(session.running):
                session.stop(ticket)
        await runner.cleanup()


def _application(session: Session, token: str) -> web.Application:
    html = page("explorer/data/explorer", coasts=True, connects=True)
    # A thread of its own, so that slow queries cannot keep a stop waiting.
    stopper = ThreadPoolExecutor(1)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        _check(request, token)
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def home(_: web.Request) -> web.Response:
        return web.Response(text=html, content_type="text/html")

    def call(job: Callable[..., Any], pool: ThreadPoolExecutor | None = None) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                given = await request.json()
                loop = asyncio.get_running_loop()
                text = await loop.run_in_executor(pool, lambda: _as_json(job(**given)))
            except (InterplexError, TypeError, ValueError, OverflowError, RecursionError) as error:
                text = _as_json({"error": str(error)})
            return web.json_response(text=text)

        return handle

    application = web.Application(middlewares=[guard])
    application.router.add_get("/", home)
    application.router.add_post("/api/stop", call(session.stop, stopper))
    for name in _CALLS:
        application.router.add_post(f"/api/{name}", call(getattr(session, name)))
    return application


def _check(request: web.Request, token: str) -> None:
    """Refuse other sites, even one whose name leads here, and anyone without the token."""
    port = request.get_extra_info("sockname")[1]
    host = request.headers.get("Host")
    if host not in (f"{HOST}:{port}", f"localhost:{port}"):
        raise web.HTTPForbidden(text=f"The explorer answers only as {HOST}:{port}.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise web.HTTPForbidden(text="The explorer answers only its own page.")
    given = request.query.get("token") if request.path == "/" else request.headers.get("X-Token")
    if not given or not given.isascii() or not secrets.compare_digest(given, token):
        raise web.HTTPForbidden(
            text="The token is missing or old. Open the address that `interplex explore` printed."
        )


def _as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)
