Store.receive("column-13","eAEBBAD7/wAAAAAABAAB");
