"""What people read: entities as JSON lines and CSV."""
