"""Accuracy on held-out events.

`splits` cut a dataset into training data and `questions`, and `scoring` measures any list-maker on
them, with a `replay` of the events that come after training. `study` does both for GENET, which
`serving` runs, and for its `baselines` and `live_baselines`. `report` shows the outcome.
"""
