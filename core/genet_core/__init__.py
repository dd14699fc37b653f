"""What a model is and how it scores."""
