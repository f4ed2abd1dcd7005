"""Detection of unpublished input values in the files that Quarto writes or copies."""
