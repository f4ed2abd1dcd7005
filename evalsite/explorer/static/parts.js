// The parts of an item, as the rows, the grid and the item's own view show them.

const Parts = (() => {
  const { element, joined } = Dom;

  /** @param {Column} column @param {string} text @param {(text: string) => Child} set @returns {Child} */
  function value(column, text, set) {
    if (column.members)
      return joined(
        column.members[column.values?.indexOf(text) ?? 0].map((tag) => (tag ? set(tag) : Words.valueName(column, tag))),
        ", ",
      );
    if (text === "") return Words.valueName(column, text);
    if (column.kind === "number") return Words.decimal(text);
    const answers = Words.answersIn(column, text);
    return answers.length > 1
      ? element(
          "ul",
          {},
          answers.map((answer) => element("li", {}, set(answer))),
        )
      : set(Words.valueText(column, text));
  }

  /** Its slices, and the numbers that are shown. @param {Cells} cells @param {(text: string) => Child} set */
  function facts(cells, set) {
    const columns = [
      ...Site.withRole("slice"),
      ...Site.withRole("shown").filter((column) => column.kind === "number" && cells(column)),
    ];
    return joined(
      columns.map((column) =>
        element("span", {}, element("bdi", {}, column.title), ": ", value(column, cells(column), set)),
      ),
      " · ",
    );
  }

  /** The shown texts of the item, or of a system. @param {Cells} cells @param {System} [system] */
  function shown(cells, system) {
    return Site.withRole("shown", system).filter((column) => cells(column) && (system || column.kind !== "number"));
  }

  /** @param {Cells} cells @param {System} system */
  function verdict(cells, system) {
    const status = cells(Site.withRole("status", system)[0]);
    const [style, sign] =
      status === Site.statuses.correct
        ? ["correct", "✓"]
        : [Site.statuses.missing, Site.statuses.absent].includes(status)
          ? ["missing", "–"]
          : ["wrong", "✗"];
    const nearly = ["punctuation", "lookalike", "contains_answer"]
      .flatMap((role) => Site.withRole(role, system))
      .filter((column) => cells(column) !== column.values?.[0]);
    const numbers = ["confidence", "score"].flatMap((role) => Site.withRole(role, system)).filter(cells);
    return [
      element(
        "small",
        { class: `status ${style}` },
        `${sign} ${status}`,
        nearly.slice(0, 1).map((column) => `, ${Words.valueText(column, cells(column))}`),
      ),
      numbers.map((column) => element("small", {}, `${column.role} `, Words.decimal(cells(column)))),
    ];
  }

  /** @param {Cells} cells */
  function picture(cells) {
    if (!cells(Site.image)) return undefined;
    const image = element("img", {
      src: `../${cells(Site.image)}?${Site.version}`,
      alt: `Image of item ${cells(Site.id)}`,
      loading: "lazy",
    });
    image.onload = () => image.classList.toggle("tiny", image.naturalWidth < 64);
    return image;
  }

  return { value, facts, shown, verdict, picture };
})();
