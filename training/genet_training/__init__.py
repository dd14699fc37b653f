"""Tables in, model out."""
