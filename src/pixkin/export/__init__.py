"""Tables, vectors and folders for other programs."""
