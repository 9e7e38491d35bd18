"""The command line. It parses, calls the library and presents; heavy imports wait until a command runs."""

import gc
import logging
import os
import sys
import warnings
from typing import Any

import click

from pixkin.cli import evaluating, exploring, keeping, searching, serving, sorting, teaching
from pixkin.cli.output import say
from pixkin.errors import PixkinError
from pixkin.text import printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="pixkin")
def commands() -> None:
    """Search, sort and map a large folder of pictures.

    Start with `pixkin demo`, or with `pixkin index FOLDER` and then `pixkin search IMAGE`.
    """


for _command in (
    keeping.index,
    searching.search,
    teaching.label,
    teaching.learn,
    teaching.classify,
    teaching.suggest,
    exploring.tree,
    exploring.factors,
    exploring.explain,
    sorting.duplicates,
    evaluating.evaluate,
    sorting.export,
    serving.serve,
    keeping.info,
    keeping.check,
    keeping.forget,
    serving.demo,
):
    commands.add_command(_command)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # libraries' remarks on odd metadata are nothing that a user can act on
    logging.getLogger("pixkin").addHandler(_Notices())
    logging.getLogger("pixkin").setLevel(logging.INFO)
    gc.set_threshold(200_000)  # collecting among Numba's many objects is a fifth of a short command's time
    try:
        commands(prog_name="pixkin")
    finally:
        gc.freeze()
