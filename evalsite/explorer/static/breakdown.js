// The selection by the groups of any column, as a table that can be sorted and searched.

const Breakdown = (() => {
  const { element } = Dom;
  const { number, percent } = Words;
  const MOST_CELLS = 12_000; // at first; a button shows more
  const KINDS = ["count", "correct", "score", "difference", "f1", "precision"];
  let sought = { by: "", text: "" };

  /**
   * @typedef {object} Measure - a column of the table
   * @property {string} key - its name in an address
   * @property {Child} title
   * @property {(group: Group) => number} of - to sort by
   * @property {(group: Group, filters: Filters) => Child} cell
   */

  /** @param {View} view @param {boolean} hasF1 @returns {Measure[]} */
  function measures(view, hasF1) {
    /** @type {Measure[]} */
    const all = [
      {
        key: "count",
        title: "Items",
        of: ({ count }) => count,
        cell: ({ count }, filters) => Results.link(view, filters, number(count)),
      },
    ];
    for (const system of Site.systemsFor(view)) {
      const place = Site.systems.indexOf(system);
      /** @param {string} name @param {(tally: Tally, count: number) => number} of @param {(tally: Tally, count: number, filters: Filters) => Child} cell */
      function add(name, of, cell, title = name) {
        all.push({
          key: `${name}/${system.name}`,
          title: [Words.systemName(system), element("small", {}, title)],
          of: (group) => of(group.systems[place], group.systems[place].count),
          cell: (group, filters) => cell(group.systems[place], group.systems[place].count, filters),
        });
      }
      add(
        "correct",
        (t, count) => t.correct / count,
        (t, count, filters) => Results.correctLink(view, filters, system, percent(t.correct, count)),
        hasF1 ? "recall" : "correct",
      );
      if (hasF1) {
        add(
          "precision",
          (t) => t.correct / t.predicted,
          (t) => percent(t.correct, t.predicted),
        );
        add(
          "f1",
          (t, count) => t.correct / (count + t.predicted),
          (t, count) => percent(2 * t.correct, count + t.predicted),
          "F1",
        );
      }
      if (Results.hasScores)
        add(
          "score",
          (t, count) => t.score / count,
          (t, count) => Words.formatMean(t.score, count),
          "mean score",
        );
      if (system === Site.baselineOf(view)) continue;
      add(
        "difference",
        (t) => t.gained - t.lost,
        (t, _, filters) => {
          const [gained, lost] = Results.changeLinks(view, filters, system, t);
          return [Words.signed(t.gained - t.lost), element("small", {}, gained, " gained, ", lost, " lost")];
        },
      );
    }
    // Like stands beside like.
    const place = (/** @type {Measure} */ { key }) => KINDS.indexOf(key.split("/")[0]);
    return all.sort((one, other) => place(one) - place(other));
  }

  /** An undefined ratio comes last. @param {Group[]} groups @param {Measure[]} all @param {string} order */
  function ordered(groups, all, order) {
    const sign = order.startsWith("-") ? -1 : 1;
    const measure = all.find(({ key }) => key === order.replace(/^-/, ""));
    if (!measure) return sign < 0 ? groups.toReversed() : groups;
    const keyed = groups.map((group) => ({ group, key: sign * measure.of(group) }));
    return keyed
      .sort((a, b) => Number(Number.isNaN(a.key)) - Number(Number.isNaN(b.key)) || a.key - b.key || 0)
      .map(({ group }) => group);
  }

  /** @param {View} view @param {{key: string, title: Child}} measure @param {number} place */
  function heading(view, { key, title }, place) {
    const state = view.order === key ? "ascending" : view.order === `-${key}` ? "descending" : undefined;
    const href = Address.of(view, { order: state === "ascending" ? `-${key}` : key, page: view.page });
    return element("th", { scope: "col", "aria-sort": state }, element("a", { href, id: `order-${place}` }, title));
  }

  /** @param {Found} found */
  async function render(found) {
    const { view } = found;
    const column = Site.named.get(view.by);
    if (!column) return [];
    const hasF1 = Site.hasLabels && column === Site.expected && [...found.masks.keys()].every(Query.isOfItems);
    const all = measures(view, hasF1);
    let groups = (await Counts.groups(found, found.rows, column)).filter(
      ({ count, systems }) => count || (hasF1 && systems.some((t) => t.predicted)),
    );
    if (column.kind === "number") groups.sort((one, other) => Number(one.value) - Number(other.value));
    groups = ordered(groups, all, view.order);

    const body = element("tbody");
    const status = element("span", { role: "status" });
    const more = element("button", { type: "button" }, "Show more");
    const input = Dom.finder("find-group", column.title);
    let room = Math.ceil(MOST_CELLS / all.length);
    /** @param {Group} group */
    const groupRow = (group) => {
      const filters = Address.narrowed(view.filters, column, group.value);
      const name = Results.link(view, filters, Words.valueName(column, group.value));
      return Results.row(
        { "data-value": group.value, "data-count": group.count },
        name,
        all.map(({ cell }) => cell(group, filters)),
      );
    };
    const list = () => {
      sought = { by: view.by, text: input.value };
      const words = Search.wordsOf(input.value);
      const kept = words.length
        ? groups.filter(({ value }) => Search.holds(Words.valueText(column, value), words))
        : groups;
      Dom.fill(body, kept.slice(0, room).map(groupRow));
      more.hidden = kept.length <= room;
      status.textContent = `${number(Math.min(kept.length, room))} of ${number(groups.length)}${column.tags ? "; tags overlap" : ""}`;
    };
    input.value = sought.by === view.by ? sought.text : "";
    input.oninput = list;
    more.onclick = () => {
      room *= 2;
      list();
    };
    list();
    const titles = [{ key: "value", title: element("bdi", {}, column.title) }, ...all];
    const headings = titles.map((measure, place) => heading(view, measure, place));
    return [element("div", { class: "tools" }, input, status, more), Dom.table(headings, body)];
  }

  /** @param {View} view */
  function controls(view) {
    const columns = Site.columns.filter(
      (column) => column.name === view.by || !(column.empty || column === Site.id || column === Site.image),
    );
    /** @type {[string, string][]} */
    const options = columns.map(({ name, title }) => [name, title]);
    return Dom.menu("by", "Break down by", [["", "nothing"], ...options], view.by, (by) =>
      Address.of(view, { by, order: "" }),
    );
  }

  return { render, controls };
})();
