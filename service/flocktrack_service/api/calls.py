"""What the calls under /sessions and /videos have in common."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Header, Request, Response
from pydantic import BaseModel, Field

from flocktrack_service import protocol
from flocktrack_service.api.access import Access
from flocktrack_service.api.bodies import reading
from flocktrack_service.api.problems import Model, parse
from flocktrack_service.errors import ErrorCode, ServiceError
from flocktrack_service.protocol import NewToken, Token
from flocktrack_service.resources import Resources

IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=255)]


class PageQuery(protocol.Request):
    after: str = Field("", pattern="^[0-9a-f]{0,32}$", description="The previous page's `next`.")
    limit: int = Field(100, ge=1, le=500)


@asynccontextmanager
async def json_message(
    request: Request, model: type[Model], limit: int, setting: str
) -> AsyncIterator[Model]:
    """The body as a message, whatever its Content-Type. No body at all is an empty object."""
    resources: Resources = request.app.state.registry.resources
    async with reading(request, resources.buffers, limit, setting) as body:
        yield await resources.compute(parse, model, body or b"{}")


def respond(message: BaseModel, status: int, **headers: Any) -> Response:
    return Response(message.model_dump_json(), status, headers, "application/json")


def owner_of(request: Request) -> str:
    owner: str = request.state.caller.owner
    return owner


async def token_for(request: Request, id: str, find: Callable[[str, str], Awaitable[object]]) -> Token:
    """`find(id, owner)` raises unless it is the owner's."""
    key = request.state.caller.key
    if key is None:
        raise ServiceError(ErrorCode.UNAUTHORISED, "making a token needs an API key")
    async with json_message(request, NewToken, 1000, "fixed") as new:
        await find(id, owner_of(request))
        access: Access = request.app.state.access
        return await access.token(key, id, new.ttl)
