"""How the claims of pages become entities and their history."""
