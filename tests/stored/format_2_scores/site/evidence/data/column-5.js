Store.receive("column-5","eAEBBAD7/wEAAAAACAAC");
