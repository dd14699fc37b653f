"""What the ranker is told about each candidate.

A feature function takes a `Context`, and then one column [candidates] for each feature that it
computes. The parameter's name is the feature's name, and its column starts as zeros, which stand
for "does not apply". A feature must not depend on the other candidates, so that an item scores
alike in every list. `rows.py` lists the functions.
"""
