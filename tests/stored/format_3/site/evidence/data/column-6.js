Store.receive("column-6","eAEBBAD7/wIAAAAADAAD");
