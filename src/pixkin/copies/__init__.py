"""Telling whether two pictures are copies of one: by their stored sketches first, then by their pixels."""
