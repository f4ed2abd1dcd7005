# Written by evalsite before each render. Commit it, but make your own settings in _quarto.yml.
shortcodes: [.evalsite/shortcodes.lua]
filters:
  - {at: pre-ast, path: .evalsite/comments.lua}
  - .evalsite/page.lua
  - {at: post-render, path: .evalsite/links.lua}
evalsite-inputs:
  - "plans/evaluation_config.json"
  - "data/items.csv"
  - "data/baseline_predictions.csv"
  - "data/candidate_predictions.csv"
