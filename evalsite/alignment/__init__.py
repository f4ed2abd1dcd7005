"""Align the loaded tables: join them by item ID, apply exclusions, and encode slices and images."""
