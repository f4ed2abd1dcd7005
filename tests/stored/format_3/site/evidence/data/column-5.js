Store.receive("column-5","eAEBBAD7/wIBAQAAEQAF");
