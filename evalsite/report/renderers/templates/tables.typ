// Tables, with column widths from the measured cells. Lengths are in points at the full font size.
#let evalsite-table-font-size = 9pt
#let evalsite-column-gap = 9
#let evalsite-max-word-width = 64 // of a header's word, at which evalsite-breakable-heading breaks it
#let evalsite-max-number-width = 110 // a wider cell in a numeric column is a phrase, which may wrap

// The width at which no cell wraps, for each column of `rows`. Call it in a context.
#let evalsite-measure-columns(rows) = range(rows.first().len()).map(index => {
  calc.max(..rows.map(row => measure(text(size: evalsite-table-font-size, row.at(index))).width.pt())) + 1
})

// Distribute `total` by `weights`. A column that would get more than its entry of `max-widths` leaves the rest to others.
#let evalsite-distribute-width(total, weights, max-widths) = {
  let (widths, remaining-weight) = (max-widths, weights.sum(default: 0))
  for index in range(weights.len()).sorted(key: index => max-widths.at(index) / weights.at(index)) {
    widths.at(index) = calc.min(max-widths.at(index), total * weights.at(index) / remaining-weight)
    total -= widths.at(index)
    remaining-weight -= weights.at(index)
  }
  widths
}

// Return the widths of the columns. Their sum exceeds `total` if even the wrapped cells need more.
#let evalsite-get-column-widths(total, text-weights, header-widths, body-widths) = {
  let pairs = header-widths.zip(body-widths)
  let max-widths = pairs.map(pair => calc.max(..pair))
  if max-widths.sum() <= total { return max-widths }
  let text-count = text-weights.len()
  let number-widths = pairs.slice(text-count).map(((header, body)) => {
    calc.max(calc.min(header, evalsite-max-word-width), calc.min(body, evalsite-max-number-width))
  })
  let min-text-widths = max-widths.slice(0, text-count).map(width => calc.min(width, 1.1 * evalsite-max-word-width))
  let spare-width = calc.max(0, total - number-widths.sum(default: 0) - min-text-widths.sum(default: 0))
  let max-extra-widths = max-widths.zip(min-text-widths).map(((max-width, min-width)) => max-width - min-width)
  let extra-widths = evalsite-distribute-width(spare-width, text-weights, max-extra-widths)
  min-text-widths.zip(extra-widths).map(pair => pair.sum()) + number-widths
}

// The text columns come first, and have the relative widths `text-weights`.
#let evalsite-table(note, text-weights, head, ..rows) = align(left, evalsite-note(note) + {
  set text(number-width: "tabular")
  set par(leading: 0.4em)
  layout(region => {
    let (head, rows) = (head.map(cell => strong(evalsite-breakable-heading(cell))), rows.pos())
    let gaps-width = (head.len() - 1) * evalsite-column-gap
    let get-widths(rows) = evalsite-get-column-widths(
      region.width.pt() - gaps-width, text-weights, evalsite-measure-columns((head,)),
      evalsite-measure-columns((head.map(_ => []),) + rows),
    )
    // A long table has each aside on the line of its cell, if no cell then wraps.
    if rows.len() > 12 {
      let inline-rows = rows.map(row => row.map(cell => { show linebreak: " "; cell }))
      let inline-widths = evalsite-measure-columns(inline-rows).map(width => calc.max(width, 40))
      if inline-widths.sum() + gaps-width < 0.95 * region.width.pt() { rows = inline-rows }
    }
    let widths = get-widths(rows)
    let spare-width = region.width.pt() - gaps-width - widths.sum()
    let factor = calc.min(1, region.width.pt() / (widths.sum() + gaps-width))
    set text(size: factor * evalsite-table-font-size)
    set table.cell(breakable: false)
    table(
      columns: widths.enumerate().map(((index, width)) => {
        (width + calc.max(0, spare-width) / widths.len() + if index > 0 { evalsite-column-gap } else { 0 }) * 1fr
      }),
      stroke: (x, y) => (bottom: 0.4pt + evalsite-colours.rule),
      align: (x, y) => (if x < text-weights.len() { left } else { right }) + (if y == 0 { bottom } else { top }),
      inset: (x, y) => (left: if x > 0 { factor * evalsite-column-gap * 1pt } else { 0pt }, right: 0pt, y: 3.5pt),
      table.header(..head, table.hline(stroke: 0.6pt + evalsite-colours.ink)),
      ..rows.flatten(),
    )
  })
})
