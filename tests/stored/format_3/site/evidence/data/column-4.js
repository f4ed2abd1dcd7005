Store.receive("column-4","eAEBBAD7/wABAAQACwAG");
