// Plain words for numbers, values and selections.

const Words = (() => {
  const { element, joined } = Dom;
  const labelNames = new Map(Site.labelNames);
  const WHOLE = new Intl.NumberFormat("en-US");
  const THREE_DECIMALS = new Intl.NumberFormat("en-US", {
    minimumFractionDigits: 3,
    maximumFractionDigits: 3,
    signDisplay: "negative",
  });
  // Cut, not rounded, so that a score below the threshold never reads as the threshold.
  const FOUR_DIGITS = new Intl.NumberFormat("en-US", {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
    roundingMode: "trunc",
  });

  /** @param {number} count */
  function number(count) {
    return WHOLE.format(count);
  }

  /** @param {number} count */
  function signed(count) {
    return `${count > 0 ? "+" : count < 0 ? "−" : ""}${number(Math.abs(count))}`;
  }

  /** Never a false 0% or 100%. @param {number} part @param {number} whole */
  function percent(part, whole) {
    if (!whole) return "not defined";
    for (let digits = 1; ; digits++) {
      const scale = 10 ** digits;
      const rounded = Math.round((part * 100 * scale) / whole) / scale;
      if (part === 0 || part === whole || (rounded > 0 && rounded < 100)) return `${rounded.toFixed(digits)}%`;
    }
  }

  /** Rounded as in the report. Twelve digits drop the error of adding floats.
   * @param {number} sum @param {number} count */
  function formatMean(sum, count) {
    if (!count) return "not defined";
    return THREE_DECIMALS.format(/** @type {`${number}`} */ ((sum / count).toPrecision(12))).replace("-", "−");
  }

  /** @param {string} text */
  function decimal(text) {
    return element("span", { title: text }, /^-?\d+$/.test(text) ? text : FOUR_DIGITS.format(Number(text)));
  }

  /** Several accepted answers are stored as a JSON array. @param {Column} column @param {string} text @returns {string[]} */
  function answersIn(column, text) {
    if (column !== Site.expected || column.values || !text.startsWith('["')) return [text];
    try {
      const answers = JSON.parse(text).map(String);
      return answers.length > 1 && `[${answers.map(JSON.stringify).join(", ")}]` === text ? answers : [text];
    } catch {
      return [text];
    }
  }

  /** @param {Column} column @param {string} value */
  function valueText(column, value) {
    if (value === "") return column.role === "label" ? "(no prediction)" : "(no value)";
    if (column.role === "label" || column.role === "expected")
      return labelNames.get(value) ?? answersIn(column, value).join(" or ");
    return column.wording && Object.hasOwn(column.wording, value) ? column.wording[value] : value;
  }

  /** A long word may break after its separators. @param {string} text */
  function breakable(text) {
    const pieces = text.length < 400 ? text.split(/(?<=[_/])(?=[^_/\s])/) : [text];
    return pieces.map((piece, index) => [index > 0 && element("wbr"), piece]);
  }

  /** @param {Column} column @param {string} value */
  function valueName(column, value, style = "") {
    return element("bdi", { class: value ? style : "marked" }, breakable(valueText(column, value)));
  }

  /** @param {System} system */
  function systemName(system) {
    return element("bdi", { class: "system", style: `--colour: ${system.colour}` }, breakable(system.title));
  }

  /** @param {string} key @param {string[]} values @returns {Children} */
  function clause(key, values) {
    const { column, end, requiresAll } = Site.termOf(key);
    if (!column) return [element("bdi", {}, key), " is ", values.join(" or ")];
    const title = element("bdi", {}, column.title);
    const who = element("bdi", {}, Site.systems.find((system) => system.name === column.system)?.title);
    const any = joined(
      values.map((value) => valueName(column, value, "strong")),
      requiresAll ? " and " : " or ",
    );
    const is = (/** @type {string[]} */ others) => values.toSorted().join() === others.toSorted().join();
    if (end) return [title, end === "min" ? " is at least " : " is at most ", any];
    if (column.role === "status" && is(Site.statuses.answered)) return [who, " gave an answer"];
    if (column.role === "status")
      return [who, " is ", is(Site.statuses.others) ? element("strong", {}, "not correct") : any];
    if (column.role === "label") return [who, " predicts ", any];
    return [title, column.tags ? " has " : " is ", any];
  }

  /** @param {View} view @returns {Children} */
  function describe(view) {
    const clauses = [...view.filters].map(([key, values]) => clause(key, [...values]));
    if (view.search.trim()) clauses.push(["the text has ", element("bdi", { class: "strong" }, view.search)]);
    return clauses.length ? ["Items where ", joined(clauses, ", and "), "."] : ["Every item."];
  }

  return {
    labelNames,
    number,
    signed,
    percent,
    formatMean,
    decimal,
    answersIn,
    valueText,
    breakable,
    valueName,
    systemName,
    clause,
    describe,
  };
})();
