receive("column-6","eAFjYGRmBAAADgAG");
