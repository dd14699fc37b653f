"""Live state: events, posted items and users, and erasures, in Redis or SQLite."""
