"""What one worker holds and runs: the model, the live state, and batches of lists."""
