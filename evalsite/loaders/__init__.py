"""Convert the input files, in any supported layout, to one table of items and one table for each system."""
