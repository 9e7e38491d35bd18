"""A collection of images. `facade.py` is its whole interface; each other file does one of its jobs."""
