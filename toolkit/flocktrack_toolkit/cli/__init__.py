"""The `flocktrack` command. Each module imports what is slow to load inside its function."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import flocktrack
from flocktrack_service.addresses import host_and_port, is_address, public_name
from flocktrack_toolkit.cli import demo, evaluate, models, serve, track, train
from flocktrack_toolkit.cli.terminal import complain
from flocktrack_toolkit.errors import EXPECTED


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer's errors about usage quote the arguments at fault.
            if hasattr(error, "format_message") and hasattr(error, "message"):
                error.message = _without_passwords(error.message, sys.argv[1:])
            raise


def _without_passwords(message: str, arguments: list[str]) -> str:
    values = [argument.partition("=")[2] if argument.startswith("-") else argument for argument in arguments]
    hidden = {value: public_name(value) for value in values if is_address(value)}
    # The shell splits an address at a space in its password.
    for start in (
        index for index, value in enumerate(values) if value in hidden and not host_and_port(value)
    ):
        stop = next((index + 1 for index in range(start, len(values)) if "@" in values[index]), start)
        hidden |= dict.fromkeys(filter(None, values[start:stop]), "…")
    for value in sorted(hidden, key=len, reverse=True):
        message = message.replace(repr(value)[1:-1], hidden[value]).replace(value, hidden[value])
    return message


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(short_help="Try the service on a clip.")(demo.demo)
app.command()(serve.serve)
app.command(short_help="Follow boxes through videos or a camera.")(track.track)
app.command()(evaluate.evaluate)
app.command(short_help="Reproduce the Flock of Trackers paper's tables.")(evaluate.flock_tables)
app.command()(train.train)
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"flocktrack {flocktrack.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Draw a box once, and get it back on every frame."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Printed tables are the same bytes as written ones, in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    try:
        app()
    except EXPECTED as error:
        complain(error)
        sys.exit(1)
