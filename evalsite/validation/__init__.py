"""Validators that find inputs which would give a wrong count, and the policy for their problems."""
