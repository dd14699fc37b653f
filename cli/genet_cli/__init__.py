"""The `genet` command."""
