project:
  type: website
  render: ["*.qmd"]
  output-dir: .evalsite/pages # Quarto's scratch. _evalsite.lua completes the site there, and copies it to output/site.
  pre-render: _evalsite.lua
  post-render: _evalsite.lua

quarto-required: ">=1.6"
metadata-files: [_evalsite.yml]

website:
  search: false

format:
  html:
    toc: true
    toc-depth: 2
    format-links: false
    html-math-method: mathml
    grid:
      body-width: 1000px
      sidebar-width: 100px
      margin-width: 200px
  typst:
    papersize: a4
    fontsize: 10.5pt
    margin: {x: 2cm, y: 2.1cm}
    citeproc: true # so that the bibliography stands at #refs
