receive("column-5","eAFjYGQCAAAHAAQ=");
