Store.receive("column-10","eAEBBAD7/wIAAQEADwAF");
