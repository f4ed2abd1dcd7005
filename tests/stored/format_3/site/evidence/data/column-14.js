Store.receive("column-14","eAEBBAD7/wEBAQAADQAE");
