// A user's text, with the search's hits or its differences from another text marked, and folded if it is long.

const Passage = (() => {
  const { element } = Dom;
  const START = 180;
  const END = 100;
  const MOST_PAIRS = 4_000_000; // of words that are compared

  /** @param {string} text @param {[number, number][]} spans @returns {Children} */
  function marked(text, spans, style = "", from = 0, to = text.length) {
    const parts = [];
    let at = from;
    for (const [start, stop] of spans) {
      const [first, last] = [Math.max(start, at), Math.min(stop, to)];
      if (first >= last) continue;
      parts.push(Words.breakable(text.slice(at, first)), element("mark", { class: style }, text.slice(first, last)));
      at = last;
    }
    return [parts, Words.breakable(text.slice(at, to))];
  }

  /** @param {string} text @param {string[]} words */
  function whole(text, words) {
    return element("bdi", {}, marked(text, Search.hits(text, words)));
  }

  /** Its start and its end, where a final answer is, and the first hit between them. @param {string} text @param {string[]} words */
  function folded(text, words) {
    const start = text.slice(0, START).split("\n", 5).join("\n").length;
    const end = text.length - text.slice(-END).split("\n").slice(-2).join("\n").length;
    if (end - start < 40) return whole(text, words);
    const hits = Search.hits(text, words);
    const hidden = hits.find(([from, to]) => to > start && from < end);
    const pieces = [
      [0, start],
      ...(hidden ? [[Math.max(hidden[0] - 40, 0), Math.min(hidden[1] + 40, text.length)]] : []),
      [end, text.length],
    ];
    const shown = Dom.joined(
      pieces.map(([from, to]) => marked(text, hits, "", from, to)),
      " … ",
    );
    const more = element("span", { class: "more" }, ` Show all ${Words.number(text.length)} characters`);
    const box = element("details", {}, element("summary", {}, element("bdi", {}, shown), more));
    box.addEventListener("toggle", () => box.append(whole(text, words)), { once: true });
    return box;
  }

  /** Which words of one are in the longest sequence that both have. @param {string[]} one @param {string[]} other */
  function shared(one, other) {
    const kept = one.map(() => false);
    let [start, end, otherEnd] = [0, one.length, other.length];
    for (; start < Math.min(end, otherEnd) && one[start] === other[start]; start++) kept[start] = true;
    for (; start < Math.min(end, otherEnd) && one[end - 1] === other[otherEnd - 1]; otherEnd--) kept[--end] = true;
    const [height, width] = [end - start + 1, otherEnd - start + 1];
    if (height * width > MOST_PAIRS) return kept;
    const longest = new Uint16Array(height * width); // from each pair of places on
    for (let i = height - 2; i >= 0; i--) {
      for (let j = width - 2, at = i * width + j; j >= 0; j--, at--) {
        longest[at] =
          one[start + i] === other[start + j]
            ? longest[at + width + 1] + 1
            : Math.max(longest[at + width], longest[at + 1]);
      }
    }
    for (let i = 0, j = 0; i < height - 1 && j < width - 1; ) {
      if (one[start + i] === other[start + j]) {
        kept[start + i++] = true;
        j++;
      } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
      else j++;
    }
    return kept;
  }

  /** @param {string} text @param {string} other */
  function compared(text, other) {
    const [ours, theirs] = [text, other].map((one) => [...one.matchAll(/\p{Ideographic}|[\p{L}\p{N}\p{M}]+|\S/gu)]);
    const kept = shared(ours.map(String), theirs.map(String));
    /** @type {[number, number][]} */
    const spans = [];
    for (const [place, word] of ours.entries()) {
      if (kept[place]) continue;
      if (kept[place - 1] === false) spans[spans.length - 1][1] = word.index + word[0].length;
      else spans.push([word.index, word.index + word[0].length]);
    }
    return element("bdi", {}, marked(text, spans, "differs"));
  }

  return { whole, folded, compared };
})();
