// One item in full, with the answers side by side. A link to a single ID opens it too.

const Item = (() => {
  const { element } = Dom;

  /** @param {Found} found */
  async function render(found) {
    const { view } = found;
    const ids = [...(view.filters.get(Site.id.name) ?? [])];
    const id = view.item || (ids.length === 1 && found.rows.length ? ids[0] : "");
    if (!id) return [];
    const row = await Store.rowOf(id);
    if (row < 0) throw new Query.Invalid(`This link names an unknown item: ${id}.`);
    const [cells, steps] = await Promise.all([Store.item(row), neighbours(found, row)]);
    const words = Search.wordsOf(view.search);
    const set = (/** @type {string} */ text) => Passage.whole(text, words);
    const own = [...Parts.shown(cells), ...Site.withRole("expected")];
    return [
      element(
        "header",
        {},
        element("h2", { id: "item-title", tabindex: -1 }, "Item ", element("bdi", {}, id)),
        element("nav", { "aria-label": "Items" }, steps),
      ),
      element("p", { class: "facts" }, Parts.facts(cells, set)),
      element(
        "div",
        { class: "own" },
        Parts.picture(cells),
        element(
          "dl",
          {},
          own.map((column) => field(column.title, Parts.value(column, cells(column), set))),
        ),
      ),
      element(
        "div",
        { class: "answers" },
        Site.systemsFor(view).map((system) => answer(view, cells, system)),
      ),
      element("p", { class: "facts" }, legend(view)),
    ];
  }

  /** @param {string} title @param {Child} content */
  function field(title, content) {
    return [element("dt", {}, element("bdi", {}, title)), element("dd", {}, content)];
  }

  /** @param {View} view */
  function legend(view) {
    const [baseline, next] = Site.systemsFor(view);
    const marked = element("mark", { class: "differs" }, "Marked");
    if (!next) return [marked, " words are not in the expected answer."];
    return [
      marked,
      " words differ from those of ",
      element("bdi", {}, baseline.title),
      ", and its own from those of ",
      element("bdi", {}, next.title),
      ".",
    ];
  }

  /** @param {View} view @param {Cells} cells @param {System} system */
  function answer(view, cells, system) {
    const other = Site.systemsFor(view).find((one) => one !== system);
    const columns = [
      ...Site.withRole("label", system),
      ...Site.withRole("text", system),
      ...Parts.shown(cells, system),
    ];
    const fields = columns.map((column) => {
      const twin = other
        ? Site.withRole(column.role, other).find(({ part }) => part === column.part)
        : column.role === "label" && Site.expected;
      const theirs = twin && cells(twin) && Words.valueText(twin, cells(twin));
      const set = (/** @type {string} */ text) => (theirs ? Passage.compared(text, theirs) : Passage.whole(text, []));
      return field(column.part ?? column.title, Parts.value(column, cells(column), set));
    });
    return element(
      "article",
      {},
      element("h3", {}, Words.systemName(system)),
      Parts.verdict(cells, system),
      element("dl", {}, fields),
    );
  }

  /** Links to those before and after it in the selection; for a link to one ID, in the rest of it. @param {Found} found @param {number} row */
  async function neighbours({ view, masks, listed }, row) {
    const order = view.item
      ? listed
      : await Query.listed(
          Query.rowsOf(masks, (key) => key !== Site.id.name),
          view,
        );
    const place = order.indexOf(row);
    /** @param {string} id @param {number} step @param {string} text */
    async function link(id, step, text) {
      if (place < 0 || order[place + step] === undefined) return undefined;
      const other = (await Store.item(order[place + step]))(Site.id);
      const changes = view.item
        ? { item: other, page: Rows.pageAt(place + step) }
        : { filters: Address.set(view.filters, Site.id.name, [other]) };
      return element("a", { id, href: Address.of(view, changes), title: "Also with the arrow keys, or k and j" }, text);
    }
    return [
      await link("previous-item", -1, "← Previous"),
      place >= 0 && element("span", {}, `${Words.number(place + 1)} of ${Words.number(order.length)}`),
      await link("next-item", 1, "Next →"),
      view.item &&
        element(
          "a",
          { id: "close-item", href: Address.of(view, { page: view.page }), title: "Also with Escape" },
          "Close",
        ),
    ];
  }

  /** The link that a key stands for. @param {KeyboardEvent} event */
  function linkFor({ key, target, altKey, ctrlKey, metaKey }) {
    if (altKey || ctrlKey || metaKey || (target instanceof Element && target.matches("input, select"))) return null;
    /** @type {Record<string, string>} */
    const ids = {
      ArrowLeft: "previous-item",
      k: "previous-item",
      ArrowRight: "next-item",
      j: "next-item",
      Escape: "close-item",
    };
    return document.getElementById(ids[key])?.getAttribute("href");
  }

  return { render, linkFor };
})();
