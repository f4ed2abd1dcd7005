# _evalsite.lua fills .evalsite/ before each render, and installs the whole site after it.
project:
  type: default
  render: [report.qmd]
  output-dir: output/site
  pre-render: _evalsite.lua
  post-render: _evalsite.lua

callout-icon: false
shortcodes: [.evalsite/shortcodes.lua]
filters: [.evalsite/interpretation.lua]

format:
  html:
    output-file: index.html
    template: .evalsite/page.html
    minimal: true
    html-math-method: mathml
    toc: true
    toc-depth: 2
  typst:
    output-file: report.pdf
    template: .evalsite/page.typ
    shift-heading-level-by: -1
