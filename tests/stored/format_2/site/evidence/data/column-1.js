receive("column-1","eAFjYGJgBAAACwAE");
