"""Backing up and restoring."""

from pathlib import Path
from typing import Annotated

import typer

from locpromo import bootstrap
from locpromo.cli import terminal

app = typer.Typer()
PANEL = "Running"


@app.command(rich_help_panel=PANEL)
def backup(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Write everything stored into one file, also while locpromo runs."""
    with bootstrap.ready(), terminal.progress_bar() as progress:
        from apps.operations.backup.create import back_up

        back_up(path=file, progress=progress)
    terminal.say(f"Wrote {file}. It holds people's data and the secret key, so keep it private.")


@app.command(rich_help_panel=PANEL)
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace all that is stored here.")] = False,
) -> None:
    """Bring back a backup, while locpromo is stopped."""
    from locpromo.runtime.supervisor import exclusive_home

    with exclusive_home(), bootstrap.connected():
        from apps.operations.backup.restore import restore as restore_backup

        with terminal.progress_bar() as progress:
            notes = restore_backup(path=file, overwrite=overwrite, progress=progress)
        terminal.say(*notes)
        terminal.rebuild_models()
