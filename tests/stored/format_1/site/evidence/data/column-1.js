receive("column-1","eAFjYGQAAAAFAAI=");
