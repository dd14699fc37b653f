"""Training the ranker, on held-out events put through the code that serves."""
