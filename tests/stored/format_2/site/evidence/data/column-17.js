receive("column-17","eAFjYGBgBAAABQAC");
