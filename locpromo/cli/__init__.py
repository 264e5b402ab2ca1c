"""The `locpromo` command. Each command imports what it needs as it runs, so that `--help` is instant."""

import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from locpromo.cli import accounts, answers, backup, data, people, schedules, server, terminal, training
from locpromo.errors import Refusal

app = typer.Typer(
    help="Choose the customers whose friends will follow, and recommend new venues, from check-ins and friendships.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (server, data, training, answers, people, schedules, backup):
    app.add_typer(group.app)
app.add_typer(accounts.app, name="user", rich_help_panel="Running")


def _show_version(asked: bool) -> None:
    if asked:
        print("locpromo", version("locpromo"))
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    show: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    # Looking for garbage among the objects that imports make would take a fifth of a short command.
    if context.invoked_subcommand not in ("up", "serve"):
        gc.set_threshold(100_000)
    if context.invoked_subcommand != "serve":
        from locpromo.actor import act_as_command

        act_as_command()


def main() -> None:
    """Run the command, and turn a refusal into its message and exit status 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # kernels use the cores; idle BLAS threads would spin on them
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a name that the terminal cannot spell
    try:
        app(prog_name="locpromo")
    except Refusal as refusal:
        terminal.say(*str(refusal).splitlines())
        sys.exit(1)
    finally:
        gc.freeze()  # the collector would spend a while on memory that is about to be freed whole
