"""Puts the service together."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

import flocktrack
from flocktrack_service.api import export, operations, pages, sessions, stream, videos
from flocktrack_service.api.access import Access
from flocktrack_service.api.guard import PRIVATE, Guard
from flocktrack_service.api.schema import describe
from flocktrack_service.errors import ServiceError
from flocktrack_service.registry import Registry
from flocktrack_service.resources import Resources
from flocktrack_service.settings import Settings
from flocktrack_service.video_protocol import PARTIAL_HEADER
from flocktrack_service.videos.hosting.library import Library

_SWEEP_SECONDS = 5


def bare_app() -> FastAPI:
    """The routes, with nothing behind them yet."""
    # FastAPI's own /docs would load its scripts from elsewhere.
    app = FastAPIOffline(
        title="flocktrack",
        summary="Draw a box once, stream frames, get the box back on every frame.",
        version=flocktrack.__version__,
        static_url="/docs/files",
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (sessions, stream, videos, export, operations, pages):
        app.include_router(module.router)
    app.openapi = lambda: describe(app, PRIVATE)  # type: ignore[method-assign]
    return app


def create_app(settings: Settings) -> FastAPI:
    """Raises `ValueError` if the store or a selector cannot be opened."""
    selectors = {name: flocktrack.Selector.load(path) for name, path in settings.selector_files.items()}
    resources = Resources(settings)
    app = bare_app()
    app.state.registry = Registry(resources, selectors)
    app.state.library = Library(resources, selectors)
    app.state.access = access = Access(resources)
    # Every error goes up to the guard, which words them all alike.
    for kind in app.exception_handlers:
        app.exception_handlers[kind] = _pass_on
    app.router.default = _not_found
    app.add_middleware(Guard, resources=resources, access=access)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "Location", "Content-Disposition", "ETag", PARTIAL_HEADER],
        )
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    registry: Registry = app.state.registry
    library: Library = app.state.library
    sweepers = [asyncio.create_task(_keep_sweeping(each.sweep)) for each in (registry, library)]
    try:
        yield
    finally:
        for sweeper in sweepers:
            sweeper.cancel()
        await registry.close()
        await library.close()
        registry.resources.close()


async def _keep_sweeping(sweep: Callable[[], Awaitable[None]]) -> None:
    while True:
        with contextlib.suppress(ServiceError):
            await sweep()
        await asyncio.sleep(_SWEEP_SECONDS)


async def _pass_on(_: object, error: Exception) -> Response:
    raise error


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404)
