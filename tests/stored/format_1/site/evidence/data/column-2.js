receive("column-2","eAFjYGQEAAAGAAM=");
