"""Analyses of the aligned items: changes from the baseline, confusion matrices and suspect values."""
