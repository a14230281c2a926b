"""`python -m egraph_backend` is `egsel`."""

from .cli import main

main(prog_name="egsel")
