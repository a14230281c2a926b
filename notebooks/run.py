"""Run the notebooks, and fail if a cell does: python notebooks/run.py [--write] [NOTEBOOK...]"""

import time
from pathlib import Path

import click
import nbformat
from nbclient import NotebookClient


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--write", is_flag=True, help="Store the new outputs in the notebooks.")
def main(paths: tuple[Path, ...], write: bool) -> None:
    for path in paths or sorted(Path(__file__).parent.glob("*.ipynb")):
        start, notebook = time.perf_counter(), nbformat.read(path, as_version=4)
        folder = {"metadata": {"path": path.parent}}
        NotebookClient(notebook, timeout=300, record_timing=False, resources=folder).execute()
        if write:
            nbformat.write(notebook, path)
        click.echo(f"{path.name:28} {time.perf_counter() - start:5.1f} s")


if __name__ == "__main__":
    main()
