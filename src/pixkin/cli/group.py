"""`pixkin` itself: the list of commands, and how their errors reach the user."""

import importlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import click

from pixkin import paths
from pixkin.cli.image_arguments import with_patterns_expanded
from pixkin.cli.output import say
from pixkin.errors import PixkinError
from pixkin.text import printable

# In the order of the help. Each is in the module of its name, which is imported only when the command is wanted.
_COMMANDS = (
    "index",
    "list",
    "search",
    "label",
    "history",
    "undo",
    "learn",
    "classify",
    "suggest",
    "segment",
    "tree",
    "layout",
    "factors",
    "explain",
    "duplicates",
    "audit",
    "evaluate",
    "export",
    "serve",
    "info",
    "check",
    "forget",
    "demo",
)


class _ImportedLate(Mapping[str, click.Command]):
    def __getitem__(self, name: str) -> click.Command:
        if name not in _COMMANDS:
            raise KeyError(name)
        members = vars(importlib.import_module(f"pixkin.cli.{name}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == name)

    def __iter__(self) -> Iterator[str]:
        return iter(_COMMANDS)

    def __len__(self) -> int:
        return len(_COMMANDS)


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
    commands=_ImportedLate(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pixkin")
def commands() -> None:
    """Search, sort and map a large folder of pictures.

    Start with `pixkin demo`, or with `pixkin index FOLDER` and then `pixkin search IMAGE`.

    An IMAGE is a file, a folder of them, an id from `pixkin list`, or - for paths on stdin.
    """
