"""Typed tables and blobs on top of a store, which itself decides nothing."""
