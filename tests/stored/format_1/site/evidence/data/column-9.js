receive("column-9","eAFjYGIGAAAKAAY=");
