Store.receive("column-3","eAEBBAD7/wAAAQIACAAE");
