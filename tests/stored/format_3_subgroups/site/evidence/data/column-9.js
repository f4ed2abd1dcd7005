Store.receive("column-9","eAGtjDEKAEAIw2j//+jDJddBB0EhECRUtvxBhOQXKZBNu4oPWqxApmEuNK4PQqfdAOnbBxPrApA=");
