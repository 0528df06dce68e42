"""Sessions in Valkey or Redis. Each call is one Lua script, so it is atomic.

`flocktrack:session:ID` is a hash with a record's fields. `flocktrack:owner:NAME` is a sorted set of an
owner's ids, and `flocktrack:expiry` one of all ids by their time of expiry. `flocktrack:videos` is the set of
the ids that belong to videos.
"""

import secrets
import time
from collections.abc import Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from flocktrack_service.errors import damaged_session
from flocktrack_service.stores.base import TIMEOUT, VIDEOS, Head, Record, full, over_quota, unavailable

# A server at `maxmemory` refuses a script by its first write. So `forget` alone may run on a full server,
# and a script that adds something must not delete anything before.
_PRELUDE = """
local now, id, owner = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local expiry, videos = 'flocktrack:expiry', 'flocktrack:videos'
local function key(id) return 'flocktrack:session:' .. id end
local function index(owner) return 'flocktrack:owner:' .. owner end
local function visible(id)
    local found = redis.call('HMGET', key(id), 'owner', 'expires')
    return found[1] == owner and (tonumber(found[2]) or math.huge) > now
end
local function head(id) return {id, unpack(redis.call('HMGET', key(id), 'epoch', 'expires', 'summary'))} end
local function write(epoch, revision, expires, summary, state)
    redis.call('HSET', key(id), 'owner', owner, 'epoch', epoch, 'revision', revision, 'expires', expires,
        'summary', summary, 'state', state)
    redis.call('ZADD', expiry, expires == '' and '+inf' or expires, id)
end
local function forget(id)
    local owner = redis.call('HGET', key(id), 'owner')
    redis.call('DEL', key(id))
    redis.call('ZREM', expiry, id)
    redis.call('SREM', videos, id)
    if owner then redis.call('ZREM', index(owner), id) end
end
"""
_SCRIPTS = {
    "create": """
        local prefix = ARGV[10]
        for _, each in ipairs(redis.call('ZRANGEBYLEX', index(owner), '[' .. prefix, '(' .. prefix .. '~')) do
            if visible(each) then return 0 end
        end
        if redis.call('ZCARD', index(owner)) >= tonumber(ARGV[9]) then return -1 end
        write(unpack(ARGV, 4, 8))
        redis.call('ZADD', index(owner), 0, id)
        if ARGV[11] == '1' then redis.call('SADD', videos, id) end
        return 1""",
    "head": "return visible(id) and head(id)",
    "read": "return visible(id) and {redis.call('HGET', key(id), 'state')}",
    "take": """
        if not visible(id) then return false end
        redis.call('HINCRBY', key(id), 'epoch', 1)
        redis.call('HSET', key(id), 'revision', 0)
        return {head(id), redis.call('HGET', key(id), 'state')}""",
    "save": """
        local saved = {}
        for at = 2, #ARGV, 7 do
            id, owner = ARGV[at], ARGV[at + 1]
            local stored = redis.call('HMGET', key(id), 'epoch', 'revision')
            local current = visible(id) and stored[1] == ARGV[at + 2]
            if current and tonumber(stored[2]) < tonumber(ARGV[at + 3]) then
                write(unpack(ARGV, at + 2, at + 6))
            end
            saved[#saved + 1] = current and 1 or 0
        end
        return saved""",
    "delete": """
        if not visible(id) then return 0 end
        forget(id)
        return 1""",
    "page": """
        local heads, limit = {}, tonumber(ARGV[4])
        repeat
            local ids = redis.call('ZRANGEBYLEX', index(owner), '(' .. id, '+', 'LIMIT', 0, limit - #heads)
            for _, each in ipairs(ids) do
                if visible(each) then heads[#heads + 1] = head(each) end
                id = each
            end
        until #ids == 0 or #heads == limit
        return heads""",
    "sweep": """
        redis.call('ZREM', expiry, '')
        for _, each in ipairs(redis.call('ZRANGEBYSCORE', expiry, '-inf', ARGV[1])) do forget(each) end
        return redis.call('ZCARD', expiry) - redis.call('SCARD', videos)""",
    "video_ids": "return redis.call('SMEMBERS', videos)",
    "secret": """
        if redis.call('EXISTS', 'flocktrack:secret') == 0 then redis.call('SET', 'flocktrack:secret', id) end
        return redis.call('GET', 'flocktrack:secret')""",
}


class RedisStore:
    def __init__(self, url: str) -> None:
        self._redis = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, retry=Retry(NoBackoff(), 0)
        )
        self._scripts = {name: self._redis.register_script(_PRELUDE + lua) for name, lua in _SCRIPTS.items()}

    def create(self, record: Record, quota: int, prefix: str | None = None) -> bool:
        arguments = [*_fields(record), quota, prefix or record.id, int(record.owner.startswith(VIDEOS))]
        created = self._run("create", *arguments)
        if created < 0:
            self.sweep()  # Expired sessions do not count.
            created = self._run("create", *arguments)
        if created < 0:
            raise over_quota(record.owner, quota)
        return bool(created)

    def head(self, id: str, owner: str) -> Head | None:
        found = self._run("head", id, owner)
        return _head(*found) if found else None

    def read(self, id: str, owner: str) -> bytes | None:
        found = self._run("read", id, owner)
        return _state(*found) if found else None

    def take(self, id: str, owner: str) -> Record | None:
        found = self._run("take", id, owner)
        if not found:
            return None
        head = _head(*found[0])
        return Record(id, owner, head.epoch, 0, head.expires, head.summary, _state(found[1]))

    def save(self, records: Sequence[Record]) -> list[bool]:
        return [
            bool(saved)
            for saved in self._run("save", *(field for each in records for field in _fields(each)))
        ]

    def delete(self, id: str, owner: str) -> bool:
        return bool(self._run("delete", id, owner))

    def page(self, owner: str, after: str, limit: int) -> list[Head]:
        return [_head(*found) for found in self._run("page", after, owner, limit)]

    def sweep(self) -> int:
        return int(self._run("sweep"))

    def video_ids(self) -> set[str]:
        return {id.decode() for id in self._run("video_ids")}

    def secret(self) -> bytes:
        return bytes(self._run("secret", secrets.token_bytes(32)))

    def close(self) -> None:
        self._redis.close()

    def _run(self, script: str, *arguments: str | bytes | float) -> Any:
        try:
            return self._scripts[script](args=[time.time(), *arguments])
        except redis.RedisError as error:
            if isinstance(error, redis.OutOfMemoryError):
                raise full("maxmemory") from None
            # The message would tell clients the store's address.
            raise unavailable(type(error).__name__) from error


def _fields(record: Record) -> list[str | bytes | float]:
    return ["" if field is None else field for field in record]


def _head(id: bytes, epoch: bytes, expires: bytes, summary: bytes) -> Head:
    try:
        return Head(id.decode(), int(epoch), float(expires) if expires else None, str(summary, "utf-8"))
    except (TypeError, ValueError):  # A field is missing or damaged. The summary's reader will say so.
        return Head(id.decode(), 0, None, "")


def _state(state: bytes | None) -> bytes:
    if state is None:
        raise damaged_session("its state is missing")
    return state
