"""From candidates to an ordered list, with its reasons."""
