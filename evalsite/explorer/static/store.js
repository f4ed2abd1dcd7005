// The data beside the page, loaded on demand. export.py describes its layout.

const Store = (() => {
  class Unreachable extends Error {}
  class Changed extends Error {}

  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** @type {Map<string, (text: string) => void>} */
  const waiting = new Map();
  /** @type {Map<string, Promise<any>>} */
  const loaded = new Map();
  let hasChanged = false;
  let lastBreath = 0;

  /** Each data script calls this. @param {string} name @param {string} text */
  function receive(name, text) {
    waiting.get(name)?.(text);
  }

  /** @param {string} name @param {string} query @returns {Promise<string>} */
  function script(name, query) {
    return new Promise((resolve, reject) => {
      waiting.set(name, resolve);
      const node = document.createElement("script");
      node.src = `data/${name}.js?${query}`;
      node.onload = node.onerror = () => {
        node.remove();
        reject(new Unreachable(`data/${name}.js`)); // unless it was received
      };
      document.head.append(node);
    });
  }

  /** @param {string} base64 */
  function inflate(base64) {
    // @ts-expect-error: only newer browsers have fromBase64.
    const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  }

  /** What failed is tried anew. @template T @param {string} name @param {() => Promise<T>} make @returns {Promise<T>} */
  function once(name, make) {
    const promise = loaded.get(name) ?? make();
    if (!loaded.has(name)) promise.catch(() => loaded.delete(name));
    loaded.set(name, promise);
    return promise;
  }

  /** @template T @param {string} name @param {(buffer: ArrayBuffer) => T} parse */
  function load(name, parse) {
    return once(name, () => script(name, Site.version).then(inflate).then(parse));
  }

  /** Called after loading and before showing, so that two reports' data are never mixed. */
  async function confirm() {
    const version = await once("version", () => script("version", String(Date.now()))).catch(() => Site.version);
    loaded.delete("version");
    hasChanged ||= version !== Site.version;
    if (hasChanged) throw new Changed();
  }

  /** Lets the page respond, and ends work for a view that has been left. @param {AbortSignal} [signal] */
  async function breathe(signal) {
    if (performance.now() - lastBreath > 20) {
      const channel = new MessageChannel(); // a timer would be slowed in a hidden tab
      await new Promise((resolve) => {
        channel.port1.onmessage = resolve;
        channel.port2.postMessage(0);
      });
      lastBreath = performance.now();
    }
    signal?.throwIfAborted();
  }

  /** @param {Column} column @param {ArrayBuffer} buffer @returns {Codes} */
  function codesIn(column, buffer) {
    return new (column.width === 1 ? Uint8Array : column.width === 2 ? Uint16Array : Uint32Array)(buffer);
  }

  /** Every item's code, or its rank. @param {Column} column */
  function codes(column) {
    return load(`column-${column.number}`, (buffer) => codesIn(column, buffer));
  }

  /** The number of each rank. @param {Column} column */
  function numbers(column) {
    return load(`numbers-${column.number}`, (buffer) => new Float64Array(buffer));
  }

  /** @param {number} number @returns {Promise<Shard>} */
  function shard(number) {
    const [start, stop] = Site.starts.slice(number, number + 2);
    return load(`rows-${number}`, (buffer) => {
      let at = 0;
      /** @param {number} size */
      function take(size) {
        at += size;
        return buffer.slice(at - size, at);
      }
      const parts = Site.columns.map((column) => {
        if (column.values)
          return { codes: codesIn(column, take((stop - start) * Number(column.width))), bytes: new Uint8Array() };
        const ends = new Uint32Array(take((stop - start) * 4));
        for (let index = 1; index < ends.length; index++) ends[index] += ends[index - 1];
        return { codes: ends, bytes: new Uint8Array(take(ends[ends.length - 1])) };
      });
      /** @type {Shard["cell"]} */
      function cell(column, row) {
        const { codes, bytes } = parts[column.number];
        if (column.values) return column.values[codes[row - start]];
        return decoder.decode(bytes.subarray(codes[row - start - 1] ?? 0, codes[row - start]));
      }
      /** ASCII is decoded in one go, which is much faster. @type {Shard["texts"]} */
      function texts(column) {
        const { codes, bytes } = parts[column.number];
        const whole = decoder.decode(bytes);
        const isAscii = !column.values && whole.length === bytes.length;
        const all = [];
        for (let index = 0; index < codes.length; index++) {
          all.push(isAscii ? whole.slice(index ? codes[index - 1] : 0, codes[index]) : cell(column, start + index));
        }
        return all;
      }
      return { start, stop, cell, texts, codes: (/** @type {Column} */ column) => parts[column.number].codes };
    });
  }

  /** Visits shards in order, loading a few ahead. @param {(shard: Shard) => void} visit @param {AbortSignal} [signal] */
  async function eachShard(visit, signal, chosen = Site.firstIds.map((_, number) => number)) {
    for (const [index, number] of chosen.entries()) {
      chosen.slice(index, index + 16).forEach(shard);
      visit(await shard(number));
      await breathe(signal);
    }
  }

  /** @param {number} row */
  function shardOfRow(row) {
    return Site.starts.findIndex((start) => start > row) - 1;
  }

  /** @param {number} row @returns {Promise<Cells>} */
  async function item(row) {
    const found = await shard(shardOfRow(row));
    return (column) => (column ? found.cell(column, row) : "");
  }

  /** Gives -1 if there is no such item. @param {string} id */
  async function rowOf(id) {
    // IDs are sorted by code point, which JavaScript's own comparison is not.
    /** @param {string} text */
    const points = (text) =>
      Array.from(text, (letter) => letter.codePointAt(0)?.toString(16).padStart(6, "0")).join("");
    const wanted = points(id);
    const found = await shard(
      Math.max(
        Site.firstIds.findLastIndex((first) => points(first) <= wanted),
        0,
      ),
    );
    const index = found.texts(Site.id).indexOf(id);
    return index < 0 ? -1 : found.start + index;
  }

  /** Any column as codes. Text is coded here. @param {Column} column @returns {Promise<{codes: Codes, values: string[]}>} */
  async function coded(column) {
    if (column.values) return { codes: await codes(column), values: column.values };
    return once(`coded-${column.number}`, async () => {
      const all = new Uint32Array(Site.count);
      /** @type {Map<string, number>} */
      const places = new Map();
      await eachShard((found) => {
        for (const [index, text] of found.texts(column).entries()) {
          if (!places.has(text)) places.set(text, places.size);
          all[found.start + index] = Number(places.get(text));
        }
      });
      return { codes: all, values: [...places.keys()] };
    });
  }

  return { Unreachable, Changed, receive, confirm, breathe, codes, numbers, coded, eachShard, shardOfRow, item, rowOf };
})();
