receive("column-6","eAFjYGQGAAAIAAU=");
