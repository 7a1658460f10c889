"""Reads the files of monitoring tools, with one module for each. The content tells the format."""
