"""What a person in the data may ask for."""

from typing import Annotated

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Name

app = typer.Typer()
PANEL = "Privacy"
UserId = Annotated[str, typer.Argument(metavar="USER_ID")]


@app.command(rich_help_panel=PANEL)
def erase(name: Name, user_id: UserId) -> None:
    """Remove a person for good. The models are rebuilt without them when workers are next up."""
    with ready():
        from apps.datasets.access import named_dataset
        from apps.privacy.api import PersonIdSerializer
        from apps.privacy.services import erase_id
        from locpromo.web.inputs import checked

        erasure = erase_id(
            dataset=named_dataset(name), user=None, wait=True, **checked(PersonIdSerializer, {"user_id": user_id})
        )
    terminal.say(erasure.message + (" The job needs `up` to be running." if erasure.job else ""))


@app.command("opt-out", rich_help_panel=PANEL)
def opt_out(
    name: Name, user_id: UserId, undo: Annotated[bool, typer.Option("--undo", help="Opt back in.")] = False
) -> None:
    """Never choose this person as a seed."""
    with ready():
        from apps.datasets.access import named_dataset
        from apps.datasets.people import opt_out_id
        from apps.privacy.api import OptOutSerializer
        from locpromo.web.inputs import checked

        asked = checked(OptOutSerializer, {"user_id": user_id, "opted_out": not undo})
        terminal.say(opt_out_id(dataset=named_dataset(name), **asked))
