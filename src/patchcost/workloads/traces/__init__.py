"""Traces of file operations: their format, and the ways to make one. See docs/storage.md."""
