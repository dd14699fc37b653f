"""What the ranker is told about each candidate."""
