"""The explorer."""

import asyncio
import signal
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import interplex as ip
from interplex.commands.common import examples


@click.command(epilog=examples("explore", "explore us-airlines", "explore --write --no-browser"))
@click.argument("dataset", required=False)
@click.option("--write", is_flag=True, help="Allow queries that change the database.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8687, or else a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def explore(dataset: str | None, write: bool, port: int | None, no_browser: bool) -> None:
    """Run Cypher in a local page, and see its results as tables, graphs and maps."""
    from interplex.explorer.server import serving

    async def serve() -> None:
        async with serving(db, dataset, port=port, write=write) as address:
            mode = "Queries may write" if write else "It is read-only"
            click.echo(f"The explorer is at {address}\n{mode}. Stop it with Ctrl-C.")
            with nullcontext() if no_browser else _leading_to(address) as page:
                if page:
                    await asyncio.to_thread(webbrowser.open, page)
                await asyncio.Event().wait()

    # Being told to end is like Ctrl+C: the server closes, and its private page is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ip.connect() as db, suppress(KeyboardInterrupt):
        asyncio.run(serve())


@contextmanager
def _leading_to(address: str) -> Iterator[str]:
    """A private page that redirects, since any local user can read a browser's arguments."""
    with TemporaryDirectory(prefix="interplex-") as folder:
        page = Path(folder, "explorer.html")
        page.touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "utf-8")
        yield page.as_uri()


COMMANDS = [explore]
