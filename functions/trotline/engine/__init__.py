"""Every decision of a crawl, for laptop and Lambda alike. `work.work` takes a batch of pages through the stages."""
