"""The report: `sections` builds each sentence, table and figure once, as data, and `renderers` formats them."""
