"""Templates that render blocks as HTML, Typst or Markdown."""
