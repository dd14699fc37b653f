"""The models folder: its versions, and the storage that holds them."""
