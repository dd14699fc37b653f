"""What the models folder keeps of the live state, and how the store is kept in step with it.

    live.json                       which store the folder is served with
    archive/checkpoint.json         how far the files below reach
    archive/events-TIME.parquet     the events that one run moved out of the store
    archive/posted.parquet          items, users, friendships, kinds, hidden flags and erasures
    archive/journal/TIME.json       the hidden flags and erasures of one request, until archived

`tables`, `files` and `archiving` need Polars, which a worker loads only to refill a store.
"""
