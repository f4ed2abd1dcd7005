receive("column-10","eAFjZmRkBAAAFgAH");
