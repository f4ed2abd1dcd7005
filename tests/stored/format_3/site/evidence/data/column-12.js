Store.receive("column-12","eAEBBAD7/wICAgEAFwAI");
