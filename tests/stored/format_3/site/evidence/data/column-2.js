Store.receive("column-2","eAEBBAD7/wABAQAACQAD");
