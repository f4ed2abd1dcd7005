// The functions that evalsite's parts call. They work from Typst 0.11, which Quarto 1.6 carries.
#let evalsite-colours = (ink: rgb("#1c2430"), muted: rgb("#586272"), rule: rgb("#dde1e7"), link: rgb("#14559c"))
#let evalsite-sticky = if sys.version >= version(0, 12) { (sticky: true) } else { (:) }

// Typst refuses longer URLs.
#let evalsite-claim(url, body) = if url.len() < 8000 {
  link(evalsite-root + url, text(fill: evalsite-colours.link, body))
} else { body }

#let evalsite-aside(body) = linebreak() + text(size: 0.84em, fill: evalsite-colours.muted, weight: "regular", body)

// Returns a function that adds line break opportunities to words longer than `max-length`. Compiling a regex is slow.
#let evalsite-create-word-breaker(max-length) = {
  let long = regex("\\S{" + str(max-length + 1) + ",}")
  let segment = regex("(?:[^_/.-]\\pM*){1," + str(max-length) + "}[_/.-]*|.")
  value => {
    show long: word => word.text.matches(segment).map(match => match.text).join(box())
    value
  }
}
#let evalsite-breakable = evalsite-create-word-breaker(16)
#let evalsite-breakable-heading = evalsite-create-word-breaker(11)

#let evalsite-name(value, style, colour: none) = {
  if colour != none { box(square(size: 0.55em, fill: colour)) + sym.space.nobreak }
  set text(ligatures: false, hyphenate: false)
  set text(weight: "bold") if style == "strong"
  set text(style: "italic", fill: evalsite-colours.muted) if style == "marked"
  set text(font: "DejaVu Sans Mono", size: 0.8em) if style == "code"
  evalsite-breakable(value)
}

#let evalsite-note(body) = if body != none {
  block(..evalsite-sticky, width: 100%, above: 6pt, below: 7pt, text(size: 8.5pt, fill: evalsite-colours.muted, body))
}

#let evalsite-omitted(body) = block(text(size: 8.5pt, fill: evalsite-colours.muted, body))

// Around a numbered table or figure. A short one is kept on one page.
#let evalsite-exhibit(long: false, body) = {
  set par(justify: false)
  show figure: set block(breakable: true)
  show figure: set align(left)
  show figure.caption: it => block(..evalsite-sticky, width: 100%, align(left, strong(it)))
  set figure(gap: 6pt)
  block(above: 15pt, below: 15pt, if long { body } else {
    layout(region => block(breakable: measure(block(width: region.width, body)).height > region.height * 0.75, body))
  })
}

{% include "tables.typ" +%}
#let evalsite-svg(text, ..options) = if sys.version >= version(0, 13) { image(bytes(text), ..options) } else { image.decode(text, ..options) }

// An SVG can hold an image's bytes, so no file need be found.
#let evalsite-picture(url, alt) = box(baseline: 1.1cm, inset: (right: 5pt), evalsite-svg(
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 1 1'><image width='1' height='1' href='" + url + "'/></svg>",
  alt: alt, width: 1.4cm,
))

{% include "panels.typ" +%}
#let evalsite-question(body) = text(size: 11.5pt, weight: "regular", fill: evalsite-colours.muted, body)

#let evalsite-interpretation(notice, body) = block(
  width: 100%, fill: rgb("#f5f6f8"), stroke: (left: 2pt + evalsite-colours.muted), inset: 10pt,
  evalsite-note(notice) + body,
)

// A callout's icon: `shapes` are SVG elements in a square of 16 units, drawn in the colour of the text.
#let evalsite-icon(shapes) = context box(baseline: 0.15em, evalsite-svg(
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16' fill='none' stroke='" + rgb(text.fill).to-hex()
    + "' stroke-width='1.4' stroke-linecap='round' stroke-linejoin='round'>" + shapes + "</svg>",
  width: 1em,
))

// With no date and Typst's own fonts, the PDF is the same on every machine.
#set document(date: none, keywords: "{{ signature }}")
#set page(footer: context {
  text(size: 8pt, fill: evalsite-colours.muted, "{{ signature }}" + h(1fr) + counter(page).display())
})
// Quarto draws a logo in this box, under the text. Unless the author sets its padding or width, fit it in the top margin.
#show box.where(inset: 0.75in): it => {
  if it.body == none or it.body.func() != image or it.body.at("width", default: auto) != 1.5in { return it }
  context {
    let get-margin(side, axis) = {
      let margin = page.margin
      if type(margin) == dictionary { margin = margin.at(side, default: margin.at(axis, default: auto)) }
      if type(margin) == relative { margin.length } else if type(margin) == length { margin } else { 2cm }
    }
    let (left-margin, top-margin) = (get-margin("left", "x").to-absolute(), get-margin("top", "y").to-absolute())
    let factor = calc.min(1, 0.45 * top-margin / measure(it.body).height) * 100%
    pad(x: left-margin, y: 0.3 * top-margin, scale(x: factor, y: factor, reflow: true, it.body))
  }
}
#show link: set text(fill: evalsite-colours.link)
#show ref: set text(fill: evalsite-colours.link)
#set list(spacing: 0.9em)
#show heading: set block(above: 1.5em, below: 0.8em)
// Typst would cut a table off at the page's end, and refuse a reference to a heading that has no number.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show ref: it => {
  let target = it.element
  if target != none and target.func() == heading and target.numbering == none { link(it.target, target.body) } else { it }
}
