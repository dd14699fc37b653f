"""The HTTP service, its live state and its client."""
