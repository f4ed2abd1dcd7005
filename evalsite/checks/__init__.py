"""The evaluation of the checks in a plan: bounds on measures, and on their drops from the baseline."""
