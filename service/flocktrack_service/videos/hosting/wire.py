"""What the server and a worker say to each other.

The server sends a pickle: a task with its arguments, `NEXT` or `DROP`. Each gets one reply, a `HEADER` and
plain bytes. Replies are never pickles, since a worker has been reading a stranger's file.
"""

import struct
from collections.abc import Callable, Generator
from enum import IntEnum

NEXT, DROP = "next", "drop"
HEADER = struct.Struct("<BdI")
"""The kind of reply, the CPU seconds that it took, and the length of its bytes."""


class Kind(IntEnum):
    MORE = 0
    """Some output, or none, and the task goes on."""
    SLOW = 1
    """The next reply may take minutes, and that is no hang."""
    DONE = 2
    REFUSED = 3
    """The bytes are a `Failure`."""
    ALIVE = 4
    """Not a reply, but a sign that one is on its way."""


Steps = Generator[bytes | Kind | None, None, None]
"""A task yields its output, `Kind.SLOW` or `Kind.MORE` to reply at once, or None to show that it is alive."""
Task = Callable[..., Steps]
