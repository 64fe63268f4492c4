"""A batch of jobs on its way from the queue to the store. `process` is the place to start reading."""
