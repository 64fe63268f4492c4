"""The rows that are stored, and the values that are passed around. Nothing here does I/O."""
