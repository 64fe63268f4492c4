"""The checks that decide whether a run is suspect."""
