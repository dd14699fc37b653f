"""How attributes, events and times are read, alike in training and in serving."""
