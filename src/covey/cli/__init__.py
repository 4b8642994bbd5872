"""The command line."""

from covey.cli.app import main

__all__ = ["main"]
