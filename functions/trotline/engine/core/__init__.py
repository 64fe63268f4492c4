"""The engine's ports, and the context that every stage is handed."""
