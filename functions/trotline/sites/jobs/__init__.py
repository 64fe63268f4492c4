"""Ready spiders for job boards, with one schema."""
