// The selected items as a table or a grid, and the way through their pages.

const Rows = (() => {
  const { element } = Dom;
  const PAGE_SIZE = 50;

  /** @param {Found} found */
  function pageCount(found) {
    return Math.ceil(found.rows.length / PAGE_SIZE);
  }

  /** @param {Found} found */
  function pageOf(found) {
    return Math.max(Math.min(Number.parseInt(found.view.page, 10) || 1, pageCount(found)), 1);
  }

  /** The page that holds a place in the list, for an address. @param {number} place */
  function pageAt(place) {
    return place < PAGE_SIZE ? "" : String(Math.floor(place / PAGE_SIZE) + 1);
  }

  /** @param {View} view @param {Cells} cells @param {number} row */
  function itemRow(view, cells, row) {
    const words = Search.wordsOf(view.search);
    const set = (/** @type {string} */ text) => Passage.folded(text, words);
    const id = cells(Site.id);
    const href = Address.of(view, { page: view.page, item: id });
    const picture = Parts.picture(cells);
    const texts = Parts.shown(cells).map((column, place) =>
      element("div", { class: "shown" }, place > 0 && titled(column), set(cells(column))),
    );
    const place = element("span", { title: "in aligned_items.csv, below its header" }, `row ${Words.number(row + 1)}`);
    const facts = Parts.facts(cells, set);
    const about = element(
      "small",
      {},
      element("a", { href, class: "code" }, Passage.whole(id, words)),
      " · ",
      facts.length > 0 && [facts, " · "],
      place,
    );
    return element(
      "tr",
      { "data-item-id": id },
      element(
        "th",
        { scope: "row" },
        picture && element("a", { href, tabindex: -1 }, picture),
        element("div", {}, texts, about),
      ),
      Site.expected &&
        element("td", { "data-title": Site.expected.title }, Parts.value(Site.expected, cells(Site.expected), set)),
      Site.systemsFor(view).map((system) => element("td", { "data-title": system.title }, answer(cells, system, set))),
    );
  }

  /** @param {Column} column */
  function titled(column) {
    return element("small", {}, element("bdi", {}, column.part ?? column.title));
  }

  /** @param {Cells} cells @param {System} system @param {(text: string) => Child} set */
  function answer(cells, system, set) {
    const [[label], [given]] = [Site.withRole("label", system), Site.withRole("text", system)];
    return [
      label && Parts.value(label, cells(label), set),
      Parts.verdict(cells, system),
      given && cells(given) !== cells(label) && element("small", {}, "given as ", set(cells(given))),
      Parts.shown(cells, system).map((column) =>
        element("div", { class: "shown" }, titled(column), Parts.value(column, cells(column), set)),
      ),
    ];
  }

  /** @param {Found} found */
  async function table(found) {
    const { view, listed } = found;
    const rows = [...listed.subarray((pageOf(found) - 1) * PAGE_SIZE, pageOf(found) * PAGE_SIZE)];
    const items = await Promise.all(rows.map(Store.item));
    const titles = [
      "Item",
      ...(Site.expected ? [Site.expected.title] : []),
      ...Site.systemsFor(view).map(Words.systemName),
    ];
    const head = element(
      "tr",
      {},
      titles.map((title) => element("th", { scope: "col" }, title)),
    );
    return [
      element("thead", {}, head),
      element(
        "tbody",
        {},
        items.map((cells, index) => itemRow(view, cells, rows[index])),
      ),
    ];
  }

  /** Answers matter most, so the item's own text, and then further systems, move to other lines. @param {HTMLElement} node */
  function fit(node) {
    const across = Site.systems.length + (Site.expected ? 1 : 0);
    const width = node.parentElement?.clientWidth ?? 0;
    node.style.setProperty("--across", String(across));
    node.dataset.room = width > across * 170 + 260 ? "ample" : width > across * 105 ? "answers" : "short";
  }

  /** @param {Found} found */
  function pager(found) {
    const [page, last] = [pageOf(found), pageCount(found)];
    if (last < 2) return [];
    const to = (/** @type {number} */ other) => Address.of(found.view, { page: other > 1 ? String(other) : "" });
    const input = element("input", { id: "page", type: "number", min: 1, max: last, value: page });
    input.onchange = () => location.assign(to(Math.min(input.valueAsNumber || 1, last)));
    return [
      page > 1 && element("a", { id: "previous", href: to(page - 1) }, "← Previous"),
      element("label", {}, "Page ", input, ` of ${Words.number(last)}`),
      page < last && element("a", { id: "next", href: to(page + 1) }, "Next →"),
    ];
  }

  /** @param {View} view */
  function controls(view) {
    const numeric = Site.columns.filter((column) => column.kind === "number" && !column.empty);
    /** @type {[string, string][]} */
    const orders = [["", "item ID"]];
    for (const { name, title } of numeric)
      orders.push([`-${name}`, `${title}, highest first`], [name, `${title}, lowest first`]);
    return [
      numeric.length > 0 && Dom.menu("sort", "Sort by", orders, view.sort, (sort) => Address.of(view, { sort })),
      Site.image &&
        Dom.menu(
          "layout",
          "Show as",
          [
            ["", "rows"],
            ["grid", "a grid"],
          ],
          view.view,
          (layout) => Address.of(view, { view: layout, page: view.page }),
        ),
    ];
  }

  return { table, fit, pager, pageAt, controls };
})();
