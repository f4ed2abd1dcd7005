"""Quarto integration: running Quarto, the pre-render and post-render hooks, and the project files."""
