"""Finding session ids in pages and URLs, and taking secrets out of text."""
