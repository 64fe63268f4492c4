"""Trotline from a program or a notebook. `trotline` itself hands out these names, and imports them on first use."""
