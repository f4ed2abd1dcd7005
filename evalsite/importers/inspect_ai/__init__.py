"""The importer for Inspect, whose log is a .json file, or an .eval archive with one member for each sample."""
