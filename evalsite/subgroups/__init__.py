"""The search for subgroups: conjunctions of conditions in which a change differs from that of the other items."""
