receive("column-14","eAFjZGBiBgAADwAH");
