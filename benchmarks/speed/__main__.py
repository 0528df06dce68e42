import cv2
import typer

import flocktrack
from benchmarks.speed import costs, table, targets
from flocktrack_toolkit.runner import prepare_process

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (table.doors, costs.sessions, costs.start, targets.peers, targets.cores, targets.tenfold):
    app.command()(command)


@app.callback()
def prepare() -> None:
    """Each command prints a Markdown table. Without --sequence FOLDER the frames are generated."""
    prepare_process()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    flocktrack.warm_up()


app()
