"""Functions for `field(...)`, or for use in a step."""

from trotline.transforms.text import html_to_text

__all__ = ["html_to_text"]
