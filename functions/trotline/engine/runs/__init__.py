"""The life of a run, from seeding to closing."""
