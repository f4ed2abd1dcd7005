Store.receive("column-7","eAEBBAD7/wECAAQAEgAI");
