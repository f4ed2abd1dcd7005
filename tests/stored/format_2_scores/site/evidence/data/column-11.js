Store.receive("column-11","eAEBBAD7/wAAAAAABAAB");
