"""`pixkin` itself: the list of commands, and how their errors reach the user."""

import os
from typing import Any

import click

from pixkin import paths
from pixkin.cli.audit import audit
from pixkin.cli.check import check
from pixkin.cli.classify import classify
from pixkin.cli.demo import demo
from pixkin.cli.duplicates import duplicates
from pixkin.cli.evaluate import evaluate
from pixkin.cli.explain import explain
from pixkin.cli.export import export
from pixkin.cli.factors import factors
from pixkin.cli.forget import forget
from pixkin.cli.history import history
from pixkin.cli.image_arguments import with_patterns_expanded
from pixkin.cli.index import index
from pixkin.cli.info import info
from pixkin.cli.label import label
from pixkin.cli.learn import learn
from pixkin.cli.list import list_pictures
from pixkin.cli.output import say
from pixkin.cli.search import search
from pixkin.cli.segment import segment
from pixkin.cli.serve import serve
from pixkin.cli.suggest import suggest
from pixkin.cli.tree import tree
from pixkin.cli.undo import undo
from pixkin.errors import PixkinError
from pixkin.text import printable

# In the order of the help.
_COMMANDS = (
    index,
    list_pictures,
    search,
    label,
    history,
    undo,
    learn,
    classify,
    suggest,
    segment,
    tree,
    factors,
    explain,
    duplicates,
    audit,
    evaluate,
    export,
    serve,
    info,
    check,
    forget,
    demo,
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        return name, command, with_patterns_expanded(command, words) if paths.WINDOWS and command else words

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly
        except (PixkinError, OSError) as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error
        except KeyboardInterrupt:
            say("Stopped. What was finished is kept.")
            os._exit(130)  # a normal exit would wait for threads that are deep in a huge picture


@click.group(
    cls=_Commands,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pixkin")
def commands() -> None:
    """Search, sort and map a large folder of pictures.

    Start with `pixkin demo`, or with `pixkin index FOLDER` and then `pixkin search IMAGE`.

    An IMAGE is a file, a folder of them, an id from `pixkin list`, or - for paths on stdin.
    """
