"""The open jobs of a run: queueing them, limiting them, and when they are due."""
