# The PDF of a report that has no project.
project:
  type: default

shortcodes: [.evalsite/shortcodes.lua]
filters: [.evalsite/page.lua]

format:
  typst:
    papersize: a4
    fontsize: 10.5pt
    margin: {x: 2cm, y: 2.1cm}
