"""Bringing the catalog up to date with folders: find, scan, read, record, and follow edits."""
