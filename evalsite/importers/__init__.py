"""Convert the logs of evaluation harnesses to data files and a plan."""
