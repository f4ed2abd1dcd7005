// The filters. Beside each choice stands the number of items that it would select, given the other filters.

const Facets = (() => {
  const { element } = Dom;
  const MOST_BOXES = 15;
  const OPEN_AT_FIRST = Site.count <= 200_000 ? 4 : 0; // an open filter loads its whole column
  const ORDER = [
    "common",
    "slice",
    "expected",
    "confidence",
    "score",
    "shown",
    "derived",
    "outcome",
    "status",
    "label",
    "in_subgroup",
    "agreement",
    "shared",
    "punctuation",
    "lookalike",
    "contains_answer",
  ];

  const columns = ORDER.flatMap((role) =>
    Site.columns.filter((column) => column.role === role && (column.values || column.ranks)),
  );
  const facets = [...new Set([...Site.columns.filter(({ role }) => role === "outcome").slice(0, 1), ...columns])].map(
    (column) => {
      const choices = element("div");
      const box = element("details", {}, element("summary", {}, element("bdi", {}, column.title)), choices);
      return { column, choices, box, sought: "" };
    },
  );

  /** @param {View} view @param {(facet: (typeof facets)[number]) => void} onOpen */
  function start(view, onOpen) {
    const used = [...view.filters.keys()].map((key) => Site.termOf(key).column);
    const prominent = facets.slice(0, OPEN_AT_FIRST);
    for (const facet of facets) {
      facet.box.open = used.includes(facet.column) || prominent.includes(facet);
      facet.box.ontoggle = () => onOpen(facet);
    }
    return facets.map((facet) => facet.box);
  }

  /** @param {(filters: Filters) => Filters} change */
  function go(change) {
    const view = Address.read();
    location.assign(Address.of(view, { filters: change(view.filters) }));
  }

  /** @param {Column} column @param {View} view */
  function bounds(column, view) {
    return Object.entries(Site.bounds).map(([end, prefix]) => {
      const [value] = view.filters.get(prefix + column.name) ?? [];
      const input = element("input", { id: `${end}-${column.number}`, type: "number", step: "any", value });
      input.onchange = () =>
        go((filters) => Address.set(filters, prefix + column.name, input.value ? [input.value] : []));
      return element("label", {}, end === "min" ? "At least" : "At most", input);
    });
  }

  /** @param {(typeof facets)[number]} facet @param {Found} found */
  async function checkboxes(facet, found) {
    const { column } = facet;
    const chosen = found.view.filters.get(column.name) ?? new Set();
    const groups = await Counts.groups(
      found,
      Query.rowsOf(found.masks, (key) => key !== column.name),
      column,
      [],
    );
    const choices = groups
      .map((group, place) => ({ ...group, place }))
      .filter(({ value, count }) => count || chosen.has(value));
    /** @param {(typeof choices)[number]} choice */
    function checkbox({ value, count, place }) {
      const input = element("input", { type: "checkbox", id: `choice-${column.number}-${place}` });
      input.checked = chosen.has(value);
      input.onchange = () => go((filters) => Address.toggled(filters, column.name, value));
      return element(
        "label",
        {},
        input,
        Words.valueName(column, value),
        " ",
        element("span", { class: "count" }, Words.number(count)),
      );
    }
    if (choices.length <= MOST_BOXES) return choices.map(checkbox);

    const list = element("div");
    const input = Dom.finder(`find-${column.number}`, column.title);
    function narrow() {
      facet.sought = input.value;
      const words = Search.wordsOf(input.value);
      const others = choices.filter(
        ({ value }) => !chosen.has(value) && Search.holds(Words.valueText(column, value), words),
      );
      const rest =
        others.length > MOST_BOXES && element("small", {}, `and ${Words.number(others.length - MOST_BOXES)} more`);
      Dom.fill(
        list,
        [...choices.filter(({ value }) => chosen.has(value)), ...others.slice(0, MOST_BOXES)].map(checkbox),
        rest,
      );
    }
    input.value = facet.sought;
    input.oninput = narrow;
    narrow();
    return [input, list];
  }

  /** @param {Found} found */
  async function show(found, some = facets) {
    const open = some.filter(({ box }) => box.open);
    const made = await Promise.all(
      open.map((facet) => (facet.column.values ? checkboxes(facet, found) : bounds(facet.column, found.view))),
    );
    if (open.length) await Store.confirm();
    found.signal.throwIfAborted();
    for (const [place, facet] of open.entries()) Dom.fill(facet.choices, made[place]);
  }

  /** @param {View} view */
  function chips(view) {
    /** @param {Child} content @param {Partial<View>} changes */
    const chip = (content, changes) =>
      element("li", {}, element("a", { href: Address.of(view, changes), title: "Remove this filter" }, content, " ×"));
    const all = [...view.filters].map(([key, values]) =>
      chip(Words.clause(key, [...values]), { filters: Address.set(view.filters, key, []) }),
    );
    if (view.search) all.push(chip(["the text has ", element("bdi", {}, view.search)], { search: "" }));
    return [
      all,
      all.length > 1 &&
        element("li", {}, element("a", { href: Address.of(view, { filters: new Map(), search: "" }) }, "Clear all")),
    ];
  }

  return { start, show, chips };
})();
