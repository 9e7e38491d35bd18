"""Ward's hierarchy of vectors, and the searches on it."""
