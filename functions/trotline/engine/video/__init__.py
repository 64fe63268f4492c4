"""The video of a run."""
