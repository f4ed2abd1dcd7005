"""The status of each prediction, and the columns that follow from it."""
