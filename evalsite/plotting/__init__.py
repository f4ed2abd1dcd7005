"""Chart specifications, their rendering with seaborn, and the subprocess that renders them."""
