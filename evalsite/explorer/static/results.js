// Each system's results on the selection. Every number narrows it.

const Results = (() => {
  const { element } = Dom;
  const { number, percent } = Words;

  const PRESENT = [Site.statuses.correct, ...Site.statuses.others];

  /** @param {View} view @param {Filters} filters @param {Child} text */
  function link(view, filters, text) {
    return element("a", { href: Address.of(view, { filters, by: "", order: "" }) }, text);
  }

  /** @param {View} view @param {Filters} filters @param {System} system @param {string} text */
  function correctLink(view, filters, system, text) {
    return link(view, Address.withStatus(filters, system, [Site.statuses.correct]), text);
  }

  /** Gained, then lost. @param {View} view @param {Filters} filters @param {System} system @param {Tally} tally */
  function changeLinks(view, filters, system, { gained, lost }) {
    const baseline = Site.baselineOf(view);
    return [
      link(view, Address.onlyCorrect(filters, system, baseline), number(gained)),
      link(view, Address.onlyCorrect(filters, baseline, system), number(lost)),
    ];
  }

  /** @param {Child[]} titles @param {Child[]} rows */
  function table(titles, rows) {
    const headings = titles.filter(Boolean).map((title) => element("th", { scope: "col" }, title));
    return Dom.table(headings, element("tbody", {}, rows));
  }

  /** @param {Record<string, string | number | undefined>} attributes @param {Child} name @param {Child[]} cells */
  function row(attributes, name, cells) {
    return element(
      "tr",
      attributes,
      element("th", { scope: "row" }, name),
      cells.filter(Boolean).map((cell) => element("td", {}, cell)),
    );
  }

  const hasScores = Site.columns.some((column) => column.role === "score");
  const hasPairs = Site.systems.length > 1;

  /** @param {Found} found */
  async function render(found) {
    const { view } = found;
    const [{ systems }] = await Counts.groups(found, found.rows);
    const baseline = Site.baselineOf(view);
    const rows = Site.systems.map((system, place) => {
      const { count, correct, gained, lost, score } = systems[place];
      const cells = [
        [correctLink(view, view.filters, system, number(correct)), ` of ${number(count)}`],
        correctLink(view, view.filters, system, percent(correct, count)),
        hasScores && Words.formatMean(score, count),
      ];
      const attributes = { "data-system": system.name, "data-correct": correct };
      if (system === baseline)
        return row(
          attributes,
          Words.systemName(system),
          hasPairs ? [...cells, [], [], element("small", {}, "baseline")] : cells,
        );
      const changes = [...changeLinks(view, view.filters, system, systems[place]), Words.signed(gained - lost)];
      return row({ ...attributes, "data-gained": gained, "data-lost": lost }, Words.systemName(system), [
        ...cells,
        ...changes,
      ]);
    });
    const titles = [
      "System",
      "Correct",
      "Share",
      hasScores && "Mean score",
      ...(hasPairs ? ["Gained", "Lost", "Difference"] : []),
    ];
    return [table(titles, rows), await ofLabel(found)];
  }

  /** Precision needs the items of other labels too, so only the filters on what the items are apply. @param {Found} found */
  async function ofLabel(found) {
    const { view, masks } = found;
    const { expected } = Site;
    const [label, other] = (expected && view.filters.get(expected.name)) ?? [];
    if (!expected || !Site.hasLabels || label === undefined || other !== undefined) return [];
    const group = (await Counts.groups(found, Query.rowsOf(masks, Query.isOfItems), expected)).find(
      ({ value }) => value === label,
    );
    if (!group) return [];
    const within = new Map([...view.filters].filter(([key]) => Query.isOfItems(key)));
    const expecting = Address.set(within, expected.name, [label]);
    const plain = { ...view, search: "" };
    const rows = Site.systems.map((system, place) => {
      const { count, correct, predicted } = group.systems[place];
      const predicting = Address.set(within, Site.withRole("label", system)[0].name, [label]);
      /** @param {Filters} filters @param {number} whole */
      const ratio = (filters, whole) => [
        correctLink(plain, filters, system, percent(correct, whole)),
        " of ",
        link(plain, filters, number(whole)),
      ];
      const cells = [
        ratio(count < group.count ? Address.withStatus(expecting, system, PRESENT) : expecting, count),
        ratio(predicting, predicted),
        percent(2 * correct, count + predicted),
      ];
      return row({}, Words.systemName(system), cells);
    });
    const scope = within.size
      ? [
          "the items where ",
          Dom.joined(
            [...within].map(([key, values]) => Words.clause(key, [...values])),
            ", and ",
          ),
        ]
      : "all items";
    const caption = element("p", {}, "The label ", Words.valueName(expected, label, "strong"), ", among ", scope, ":");
    return element("div", { id: "label-results" }, caption, table(["System", "Recall", "Precision", "F1"], rows));
  }

  /** @param {View} view */
  function controls(view) {
    /** @type {[string, string][]} */
    const systems = Site.systems.map(({ name, title }) => [name, title]);
    return (
      hasPairs &&
      Dom.menu("baseline", "Baseline", systems, Site.baselineOf(view).name, (baseline) =>
        Address.of(view, { baseline }),
      )
    );
  }

  return { render, controls, link, correctLink, changeLinks, row, hasScores };
})();
