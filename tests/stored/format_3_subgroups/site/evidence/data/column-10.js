Store.receive("column-10","eAFjGAWDCgAAAZAAAQ==");
