"""The space that a collection is searched in, the rankings, and their explanations."""
