receive("column-3","eAFjYGACAAAFAAM=");
