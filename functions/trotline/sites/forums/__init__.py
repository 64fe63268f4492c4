"""Ready spiders for forums, with one schema."""
