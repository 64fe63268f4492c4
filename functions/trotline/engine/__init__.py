"""Every decision of a crawl, for laptop and Lambda alike. docs/architecture.md lists its packages."""
