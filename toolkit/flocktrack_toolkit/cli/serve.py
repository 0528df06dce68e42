"""`flocktrack serve`. Its flags are the service's settings."""

import inspect
import logging
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from flocktrack.errors import first_problem
from flocktrack_service.settings import Settings


def serve(**flags: Any) -> None:
    """Run the tracking service. Each flag is also a variable: --max-objects is FLOCKTRACK_MAX_OBJECTS."""
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
        from flocktrack_service import server
        from flocktrack_toolkit.cli import compiling

        with compiling.notices(logging.getLogger("flocktrack").info):
            server.serve(settings)
    except ValueError as error:
        reason = first_problem(error) if isinstance(error, ValidationError) else str(error)
        typer.echo(f"error: {reason.removeprefix('Value error, ')}", err=True)
        raise typer.Exit(2) from None


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    # Values stay text here: the settings check them, with the same words for a flag and a variable.
    option = typer.Option(
        help=field.description,
        metavar="VALUE",
        show_default=False if field.default_factory or not field.default else str(field.default),
        rich_help_panel="Limits" if name.startswith("max_") or name == "window" else None,
    )
    annotation = Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_FLAGS = [_flag(name, field) for name, field in Settings.model_fields.items()]
serve.__signature__ = inspect.Signature(_FLAGS)  # type: ignore[attr-defined]
serve.__annotations__ = {flag.name: flag.annotation for flag in _FLAGS}
