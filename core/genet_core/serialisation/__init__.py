"""A model as a folder of files that describe themselves."""
