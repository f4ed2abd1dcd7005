Store.receive("column-3","eAFjGAWDCgAAAZAAAQ==");
