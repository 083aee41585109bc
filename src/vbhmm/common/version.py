"""The one place of the version. The package's metadata is built from it."""

__version__ = "0.3.0"
