Store.receive("column-8","eAEBBAD7/wABAAEACAAD");
