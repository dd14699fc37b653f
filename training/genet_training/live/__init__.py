"""What was sent to the service, as training data: its tables, their archive, and their merging."""
