receive("column-2","eAFjYGRkAAAACQAD");
