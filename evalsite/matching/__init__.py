"""When two answers are equal, and how they can be nearly equal."""
