"""A collection as people browse it: the branches of its tree, and its factor map."""
