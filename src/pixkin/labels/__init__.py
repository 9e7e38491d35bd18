"""Changing labels: from mappings, class folders and tables."""
