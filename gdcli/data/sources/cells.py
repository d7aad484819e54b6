"""Moved to batch.py. This goes once its last importer has moved too."""

from gdcli.data.sources.batch import Batch

__all__ = ["Batch"]
