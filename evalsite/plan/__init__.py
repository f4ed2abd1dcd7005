"""What to evaluate: the options, the model of a plan, and how a plan is loaded."""
