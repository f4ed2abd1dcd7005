receive("column-5","eAFjYGRiBAAADAAF");
