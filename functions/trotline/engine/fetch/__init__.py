"""Getting one host's responses politely: its lease, robots.txt, the login, the cache and the browser."""
