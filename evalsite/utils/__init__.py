"""General helpers that do not depend on the evaluation data model."""
