"""A reader for each input format. Each returns the requested columns and the position of each row in the input."""
