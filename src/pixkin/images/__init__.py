"""From the bytes of image files to upright sRGB pixels, regions and metadata."""
