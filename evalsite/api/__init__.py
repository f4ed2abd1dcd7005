"""The Python interface, which runs the same pipeline as the command."""
