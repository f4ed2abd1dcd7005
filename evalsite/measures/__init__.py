"""The registry of measures, their evaluation on the aligned items, and the claims that report them."""
