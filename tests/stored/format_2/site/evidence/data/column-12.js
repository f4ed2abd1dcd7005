receive("column-12","eAFjZmBgBAAAEQAF");
