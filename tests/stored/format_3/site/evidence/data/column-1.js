Store.receive("column-1","eAEBBAD7/wADAQIAEQAH");
