// The panels of a figure. panels.py gives the lengths in chart units, and `unit` is the size of one on paper.
#let evalsite-font-units = 11.3 // the PDF's font is narrower than the page's, for which the lengths are estimated
#let evalsite-max-panel-height = 20cm

// The plot area of `panel` with its margins, `width` wide. `height` is that of the area alone.
#let evalsite-plot(panel, unit, width, height) = {
  let (area-width, area-height) = (width / unit - panel.left - panel.right, height / unit)
  let outer-height = panel.top + area-height + panel.bottom
  let format-attributes(..values) = values.named().pairs().map(((key, value)) => " " + key + "='" + str(value) + "'").join()
  let svg = ("<svg xmlns='http://www.w3.org/2000/svg' font-family='Libertinus Serif, Linux Libertine'"
    + format-attributes(width: width / unit, height: outer-height, font-size: evalsite-font-units, fill: evalsite-colours.ink.to-hex())
    + "><svg overflow='visible'" + format-attributes(x: panel.left, y: panel.top, width: area-width, height: area-height)
    + ">" + panel.svg + "</svg></svg>")
  block(width: width, height: outer-height * unit, {
    place(top + left, evalsite-svg(svg, alt: panel.alt, width: width, height: outer-height * unit))
    let resolve-length((ratio, offset), total) = (ratio / 100% * total + offset) * unit
    for (url, x, y, link-width, link-height) in panel.links {
      let area = box(width: resolve-length(link-width, area-width), height: resolve-length(link-height, area-height))
      let (dx, dy) = (panel.left * unit + resolve-length(x, area-width), panel.top * unit + resolve-length(y, area-height))
      place(top + left, dx: dx, dy: dy, evalsite-claim(url, area))
    }
  })
}

// Scale `body` down if it is too tall for a page with a heading and a caption. Call it in a context.
#let evalsite-fit-to-page(body) = {
  let factor = evalsite-max-panel-height / measure(body).height * 100%
  if factor < 100% { scale(x: factor, y: factor, reflow: true, body) } else { body }
}

// One column of row labels, then the plot areas of `panels`. All rows have the height of the tallest label.
#let evalsite-panel-row(panels, lengths, unit, width) = {
  let (first, gap) = (panels.first(), 8 * unit)
  let labels = first.labels.map(parts => text(
    size: first.font-factor * 1em, parts.map(part => box(evalsite-name(part, "plain"))).join(" "),
  ))
  let plots-width = panels.len() * lengths.min-plot-width * unit + (panels.len() - 1) * gap
  let label-width = calc.min(lengths.label-width * unit, width * if panels.len() > 1 { 0.4 } else { 0.6 }, width - plots-width)
  let plot-width = (width - label-width - (panels.len() - 1) * gap) / panels.len()
  let label-blocks = labels.map(body => block(width: label-width - 3 * unit, body))
  let row-height = calc.max(0pt, ..label-blocks.map(body => measure(body).height + if first.font-factor < 1 { 2 } else { 6 } * unit))
  let height = calc.max(first.height * unit, row-height * labels.len())
  let titles = panels.map(panel => if panel.title != "" { pad(bottom: 4 * unit, evalsite-name(panel.title, "strong")) })
  evalsite-fit-to-page(block(breakable: false, width: width, grid(
    columns: (label-width,) + (plot-width,) * panels.len(),
    column-gutter: (0pt, gap),
    ..if panels.len() > 1 { ([],) + titles.map(align.with(center + bottom)) } else { (grid.cell(colspan: 2, titles.first()),) },
    stack(
      block(height: first.top * unit, inset: (bottom: 3 * unit), align(bottom, text(fill: evalsite-colours.muted, first.row-title))),
      ..label-blocks.map(body => block(height: height / labels.len(), align(horizon, body))),
    ),
    ..panels.map(panel => evalsite-plot(panel, unit, plot-width, height)),
  )))
}

#let evalsite-panels(note, lengths, ..panels) = align(left, evalsite-note(note) + layout(region => {
  let (panels, gap) = (panels.pos(), 12pt)
  let unit = calc.min(0.75pt, region.width / lengths.min-width, evalsite-max-panel-height / lengths.height)
  let rows = if lengths.is-shared { (panels,) } else { panels.map(panel => (panel,)) }
  let column-count = calc.clamp(calc.floor((region.width + gap) / (lengths.min-panel-width * unit + gap)), 1, rows.len())
  let width = (region.width - (column-count - 1) * gap) / column-count
  set text(size: evalsite-font-units * unit)
  set par(leading: 0.35em, justify: false)
  grid(columns: (width,) * column-count, gutter: gap, ..rows.map(row => context evalsite-panel-row(row, lengths, unit, width)))
}) + if lengths.truncated-texts.len() > 0 {
  let entries = lengths.truncated-texts.map(((displayed, full)) => evalsite-name(displayed + " is " + full, "plain"))
  evalsite-omitted([Shortened names: #entries.join("; ").])
})
