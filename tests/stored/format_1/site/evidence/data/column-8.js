receive("column-8","eAFjYGAGAAAGAAQ=");
