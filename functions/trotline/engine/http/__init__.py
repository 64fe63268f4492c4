"""One HTTP exchange, and what its status, cookies and redirects mean."""
