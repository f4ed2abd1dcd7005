receive("column-8","eAFjYGBmBAAACwAF");
