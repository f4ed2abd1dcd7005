"""Builders that convert claims to the blocks of the report's sections."""
