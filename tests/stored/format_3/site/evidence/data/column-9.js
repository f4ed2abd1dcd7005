Store.receive("column-9","eAEBBAD7/wAAAQEABwAD");
