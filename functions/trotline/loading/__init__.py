"""Finding a spider: in a user's file, or among the ready ones for a URL."""
