"""The machine-readable outputs of a site: its tables and its manifest."""
