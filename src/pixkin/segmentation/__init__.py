"""Sorting a large picture tile by tile: the grid, the help of neighbours, areas and outlines."""
