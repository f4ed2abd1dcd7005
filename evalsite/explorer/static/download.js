// Saves the selected rows exactly as aligned_items.csv has them.

const Download = (() => {
  const [FORMULA, HARMLESS, NEEDS_QUOTES] = [Site.csv.formula, Site.csv.harmless, Site.csv.needsQuotes].map(
    (pattern) => new RegExp(pattern),
  );

  /** @param {string} text */
  function cell(text) {
    const inert = FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
    return NEEDS_QUOTES.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  }

  /** @param {Uint32Array} rows */
  async function save(rows) {
    /** @type {BlobPart[]} */
    const pieces = [`${Site.columns.map((column) => cell(column.name)).join(",")}\n`];
    const shards = [];
    for (let index = 0, stop = 0; index < rows.length; index++) {
      if (rows[index] < stop) continue;
      shards.push(Store.shardOfRow(rows[index]));
      stop = Site.starts[shards[shards.length - 1] + 1];
    }
    const coded = Site.columns.map((column) => column.values?.map(cell));
    let next = 0;
    /** @param {Shard} shard */
    function add(shard) {
      const columns = Site.columns.map((column, place) => {
        const [cells, codes] = [coded[place], shard.codes(column)];
        const texts = cells ? [] : shard.texts(column);
        return (/** @type {number} */ index) => (cells ? cells[codes[index]] : cell(texts[index]));
      });
      const lines = [];
      for (; rows[next] < shard.stop; next++) lines.push(columns.map((at) => at(rows[next] - shard.start)).join(","));
      pieces.push(new Blob([lines.join("\n"), "\n"]));
    }
    await Store.eachShard(add, undefined, shards);
    await Store.confirm();
    const address = URL.createObjectURL(new Blob(pieces, { type: "text/csv" }));
    Dom.element("a", { href: address, download: "selected_items.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }

  return { save };
})();
