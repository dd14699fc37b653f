"""GENET in Python."""
