"""A collection as an interactive program needs it: pictures by id, in pages, with the slow work in the background."""
