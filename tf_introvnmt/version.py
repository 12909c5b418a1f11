"""The package's version, which the build and an export's card read too."""

__version__ = "0.1.0"
