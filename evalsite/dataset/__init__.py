"""The aligned table of items, its columns, and selections of its rows."""
