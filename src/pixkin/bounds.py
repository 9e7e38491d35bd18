"""The most that one call takes. Each is far above ordinary use, and the manual states it."""

LONGEST_LABEL = 200  # characters
MOST_CLASSES = 2000
MOST_EXAMPLES = 2000  # images in one search, counter-examples included
MOST_SUGGESTIONS = 1000
MOST_BRANCHES = 256  # in one cut of the tree
MOST_AXES = 48  # of a factor map
MOST_MAPPED = 100_000  # pictures on a map or in a layout: a browser moves this many smoothly
PLANE_AXES = 8  # factors that a plane can be drawn on
LARGEST_THUMBNAIL = 4096  # pixels a side
