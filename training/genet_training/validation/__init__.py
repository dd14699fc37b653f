"""The gate: whether a new model may take the current version's place. See docs/gate.md."""
