"""Measuring accuracy and retrieval on a folder of class folders."""
