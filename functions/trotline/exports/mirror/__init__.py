"""A folder that mirrors a site and is kept up to date, for the `markdown` and `files` formats."""
