receive("column-9","eAFjYGJmBgAAEwAJ");
