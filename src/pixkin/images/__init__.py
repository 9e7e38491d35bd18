"""Finding image files, and turning them into upright sRGB pixels."""
