receive("column-16","eAFjYmJkAAAAFAAG");
