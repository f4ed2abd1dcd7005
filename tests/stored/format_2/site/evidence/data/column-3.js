receive("column-3","eAFjYGBiBAAACQAE");
