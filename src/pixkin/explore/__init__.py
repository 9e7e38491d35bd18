"""A collection as people browse it: lists, previews, the branches of its tree, its factor map and its layout."""
