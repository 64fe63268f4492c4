"""What people read: a store's entities and pages, in each format that `formats.FORMATS` lists."""
