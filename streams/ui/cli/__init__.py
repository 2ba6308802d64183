"""The `geosim` command. Each command imports what it runs only when it runs, so that all start quickly."""

import sys

import click

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.logs import describe
from geosim.streams.ui.cli import (
    audience,
    backup,
    campaigns,
    files,
    graph,
    households,
    places,
    privacy,
    queries,
    running,
    study,
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110})
@click.version_option(package_name="geosim")
def geosim() -> None:
    """Finds the same and similar mobile users from where their devices are seen.

    Every option is also GEOSIM_<OPTION> in the environment.
    """


for module in running, backup, files, queries, graph, households, campaigns, audience, privacy, study, places:
    for command in module.COMMANDS:
        geosim.add_command(command)


def main() -> None:
    try:
        sys.exit(geosim(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        _fail(error.format_message(), 2)
    except click.ClickException as error:
        from geosim.streams.wall.rules.typed_ids import without_ids  # It loads numpy, which --help does without.

        _fail(f"geosim: {without_ids(error.format_message())}", 2)
    except click.Abort:
        _fail("geosim: Interrupted.", 130)
    except GeosimError as error:
        _fail(f"geosim: {error}", 1)
    except OSError as error:
        _fail(
            f"geosim: {error.strerror or type(error).__name__}{f': {error.filename}' if error.filename else ''}.",
            1,
        )
    except Exception as error:
        _fail(f"geosim: This is a fault in geosim; please report it with these lines.\n{describe(error)}", 70)


def _fail(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.exit(status)
