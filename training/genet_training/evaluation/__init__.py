"""Accuracy on held-out events.

`splits` cut a dataset into training data and `questions`, and `scoring` measures any list-maker on
them. `study` does both for GENET and its `baselines`, and `report` shows the outcome.
"""
