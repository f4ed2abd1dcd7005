// Finds words in any order, whatever their case, accents and apostrophes.

const Search = (() => {
  const ROLES = ["id", "slice", "expected", "label", "text", "shown"];
  const MOST_WORDS = 30; // each is a bit

  /** @param {string} text */
  function folded(text) {
    if (!/[^ -~]/.test(text)) return text.toLowerCase();
    const plain = text
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase();
    return plain.replace(/[‘’ʼ]/g, "'").replace(/[“”]/g, '"').replaceAll("ς", "σ");
  }

  /** @param {string} search */
  function wordsOf(search) {
    return [...new Set(folded(search).split(/\s+/))].filter(Boolean).slice(0, MOST_WORDS);
  }

  /** A bit for each word that it holds. @param {string} text @param {string[]} words */
  function bitsOf(text, words) {
    const plain = folded(text);
    let bits = 0;
    for (let index = 0; index < words.length; index++) if (plain.includes(words[index])) bits |= 1 << index;
    return bits;
  }

  /** @param {string} text @param {string[]} words */
  function holds(text, words) {
    return bitsOf(text, words) === 2 ** words.length - 1;
  }

  /** @param {string} search @param {AbortSignal} signal */
  async function mask(search, signal) {
    const words = wordsOf(search);
    const columns = Site.columns.filter((column) => ROLES.includes(column.role) && !column.empty);
    const byCode = columns.map((column) =>
      column.values?.map((value, code) =>
        bitsOf(column.members?.[code].join("\n") ?? `${value}\n${Words.labelNames.get(value) ?? ""}`, words),
      ),
    );
    const found = new Uint8Array(Site.count);
    await Store.eachShard((shard) => {
      const bits = new Uint32Array(shard.stop - shard.start);
      for (const [place, column] of columns.entries()) {
        const known = byCode[place];
        const codes = shard.codes(column);
        const texts = known ? [] : shard.texts(column).map((text) => Words.answersIn(column, text).join("\n"));
        for (let index = 0; index < bits.length; index++)
          bits[index] |= known ? known[codes[index]] : bitsOf(texts[index], words);
      }
      for (let index = 0; index < bits.length; index++)
        found[shard.start + index] = Number(bits[index] === 2 ** words.length - 1);
    }, signal);
    return found;
  }

  /** Where the words stand in a text, in order. @param {string} text @param {string[]} words @returns {[number, number][]} */
  function hits(text, words) {
    if (!words.length || !bitsOf(text, words)) return [];
    let plain = "";
    const places = []; // in the text, of each letter of its folded form
    let at = 0;
    for (const letter of text) {
      plain += folded(letter);
      while (places.length < plain.length) places.push(at);
      at += letter.length;
    }
    /** @type {[number, number][]} */
    const found = [];
    for (const word of words) {
      for (
        let from = plain.indexOf(word);
        from >= 0 && found.length < 500;
        from = plain.indexOf(word, from + word.length)
      ) {
        found.push([places[from], places[from + word.length] ?? text.length]);
      }
    }
    return found.sort((one, other) => one[0] - other[0]);
  }

  return { wordsOf, holds, mask, hits };
})();
