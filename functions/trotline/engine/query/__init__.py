"""Reading what is stored: records, the change feed, the review queue and summaries of runs."""
