"""From a folder of tables, as people export them, to one clean `Dataset`."""

from genet_training.data.reading import Reading, read

__all__ = ["Reading", "read"]
