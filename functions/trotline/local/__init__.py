"""The laptop: a SQLite store, and a runner that delivers within the process."""
