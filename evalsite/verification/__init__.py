"""Verification of a site against its own rows."""
