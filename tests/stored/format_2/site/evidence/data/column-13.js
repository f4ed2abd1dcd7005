receive("column-13","eAFjYmBgAAAADAAD");
