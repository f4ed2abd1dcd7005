"""The explorer, which the report calls the evidence page: the export of its data, and its static files."""
