"""What the schedule and an operator do to spiders and their runs."""
