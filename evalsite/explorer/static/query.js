// From a view to its rows. A mask has one byte for each item: 1 if it is selected.

const Query = (() => {
  class Invalid extends Error {}

  /** Those of the last view are used again, so that paging costs nothing. @type {Map<string, Uint8Array>} */
  let known = new Map();

  /** @param {Codes} codes @param {Uint8Array} chosen */
  function maskOfCodes(codes, chosen) {
    const mask = new Uint8Array(codes.length);
    for (let row = 0; row < mask.length; row++) mask[row] = chosen[codes[row]];
    return mask;
  }

  /** @param {Column} column @param {string} end @param {Set<string>} values */
  async function maskOfBound(column, end, values) {
    const bounds = [...values].map((value) => (value.trim() ? Number(value) : Number.NaN));
    if (bounds.some(Number.isNaN))
      throw new Invalid(`This link bounds ${column.title} by something that is no number.`);
    const [ranks, numbers] = await Promise.all([Store.codes(column), Store.numbers(column)]);
    const [least, most] = end === "min" ? [Math.min(...bounds), Infinity] : [-Infinity, Math.max(...bounds)];
    const chosen = new Uint8Array(numbers.length + 1);
    for (let rank = 0; rank < numbers.length; rank++)
      chosen[rank] = Number(numbers[rank] >= least && numbers[rank] <= most);
    return maskOfCodes(ranks, chosen);
  }

  /** @param {string} key @param {Set<string>} values @param {AbortSignal} signal */
  async function maskOf(key, values, signal) {
    const { column, end, requiresAll } = Site.termOf(key);
    if (!column) throw unknown(key);
    if (end) return maskOfBound(column, end, values);
    if (column.values) {
      const chosen = column.values.map((value, code) => {
        const isHeld = (/** @type {string} */ tag) => tag === value || column.members?.[code].includes(tag);
        if (requiresAll) return [...values].every(isHeld);
        return values.has(value) || column.members?.[code].some((tag) => values.has(tag));
      });
      return maskOfCodes(await Store.codes(column), Uint8Array.from(chosen, Number));
    }
    const mask = new Uint8Array(Site.count);
    if (column === Site.id) {
      for (const row of await Promise.all([...values].map(Store.rowOf))) mask[row] = 1;
      return mask;
    }
    await Store.eachShard((shard) => {
      for (const [index, text] of shard.texts(column).entries()) mask[shard.start + index] = Number(values.has(text));
    }, signal);
    return mask;
  }

  /** @param {string} name */
  function unknown(name) {
    return new Invalid(`This link names an unknown column: ${name}. It may be from another report.`);
  }

  /** @param {View} view @param {AbortSignal} signal */
  async function masksOf(view, signal) {
    const wanted = [...view.filters].map(([key, values]) => ({
      key,
      id: JSON.stringify([key, ...values]),
      make: () => maskOf(key, values, signal),
    }));
    const words = Search.wordsOf(view.search);
    if (words.length)
      wanted.push({
        key: Site.keys.search,
        id: JSON.stringify({ words }),
        make: () => Search.mask(view.search, signal),
      });
    const masks = await Promise.all(wanted.map(({ id, make }) => known.get(id) ?? make()));
    known = new Map(wanted.map(({ id }, index) => [id, masks[index]]));
    return new Map(wanted.map(({ key }, index) => [key, masks[index]]));
  }

  /** The rows that every mask selects, of those whose keys are kept. @param {Found["masks"]} masks */
  function rowsOf(masks, isKept = (/** @type {string} */ _key) => true) {
    const rows = new Uint32Array(Site.count);
    let count = rows.length;
    for (let row = 0; row < count; row++) rows[row] = row;
    for (const [key, mask] of masks) {
      if (!isKept(key)) continue;
      let kept = 0;
      for (let index = 0; index < count; index++) if (mask[rows[index]]) rows[kept++] = rows[index];
      count = kept;
    }
    return rows.subarray(0, count);
  }

  /** By counting. Ties keep their order, and blanks come last. @param {Uint32Array} rows @param {Column} column */
  async function sorted(rows, column, isFalling = false) {
    const [ranks, blank] = [await Store.codes(column), Number(column.ranks)];
    const starts = new Uint32Array(blank + 1);
    for (let index = 0; index < rows.length; index++) starts[ranks[rows[index]]]++;
    for (let step = 0, before = 0; step <= blank; step++) {
      const rank = isFalling && step < blank ? blank - 1 - step : step;
      before += starts[rank];
      starts[rank] = before - starts[rank];
    }
    const result = new Uint32Array(rows.length);
    for (let index = 0; index < rows.length; index++) result[starts[ranks[rows[index]]]++] = rows[index];
    return result;
  }

  /** @param {Uint32Array} rows @param {View} view */
  async function listed(rows, view) {
    const isFalling = view.sort.startsWith("-") && !Site.named.has(view.sort);
    const column = Site.named.get(view.sort.slice(Number(isFalling)));
    if (view.sort && !column) throw unknown(view.sort);
    if (column && column !== Site.id && column.kind !== "number")
      throw new Invalid(`Only numbers can be sorted by, and ${column.title} is none.`);
    const [byId] = await Promise.all([
      Site.id.ranks ? sorted(rows, Site.id) : rows,
      column?.ranks && Store.codes(column),
    ]);
    if (column === Site.id) return isFalling ? byId.toReversed() : byId;
    return column?.ranks ? sorted(byId, column, isFalling) : byId;
  }

  /** @param {View} view @param {AbortSignal} signal @returns {Promise<Found>} */
  async function find(view, signal) {
    if (view.by && !Site.named.has(view.by)) throw unknown(view.by);
    if (view.baseline && Site.baselineOf(view).name !== view.baseline)
      throw new Invalid(`This link names an unknown system: ${view.baseline}.`);
    // Every view needs these, so they load meanwhile.
    for (const column of Site.columns)
      if (column.role === "status" || (column === Site.id && column.ranks)) Store.codes(column);
    const masks = await masksOf(view, signal);
    await Store.breathe(signal);
    const rows = rowsOf(masks);
    return { view, masks, rows, listed: await listed(rows, view), signal };
  }

  /** Whether a key chooses items by what they are, and not by their label or by what a system did. @param {string} key */
  function isOfItems(key) {
    const { column } = Site.termOf(key);
    return Boolean(column && !column.system && ["slice", "shown", "derived"].includes(column.role));
  }

  return { Invalid, find, rowsOf, listed, isOfItems };
})();
