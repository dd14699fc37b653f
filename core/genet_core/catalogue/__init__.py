"""The items and users as they are now: those trained, with every change since."""
