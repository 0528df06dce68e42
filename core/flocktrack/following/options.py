"""What a caller may choose about `classic` and `hybrid`."""

from flocktrack.member import Options


class RecoveryOptions(Options):
    recovery: bool = True
    """Search the whole picture for a lost target. Off, it is found only where it was lost, and lost frames
    cost less."""
