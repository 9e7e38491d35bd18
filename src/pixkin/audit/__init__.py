"""What is wrong with a collection: its labels, its pictures, and its split into train and test folders."""
