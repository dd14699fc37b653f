"""The web server: from a socket to a parsed body, and from a reply back."""
