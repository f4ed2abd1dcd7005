// Adds sorting, finders and persistent folds to a report page, which is also readable without this script.
// Jinja includes this file, so it must not contain Jinja's delimiters.
document.addEventListener("DOMContentLoaded", () => {
  const MAX_MATCH_COUNT = 8;
  const collator = new Intl.Collator("en", { numeric: true });
  const folds = [...document.querySelectorAll("details")].filter((details) => details.matches(".evalsite .fold"));
  const tables = [...document.querySelectorAll("table")].filter((table) => table.matches(".evalsite .sortable"));
  const declaredRows = new Map(tables.map((table) => [table, [...table.tBodies[0].rows]]));

  /** @param {HTMLTableElement} table */
  const getHeaders = (table) => [...table.rows[0].cells];

  /** Store the open folds and the sort orders in the history entry, which a file:// page has too. */
  function saveState() {
    const evalsite = {
      openIds: folds.filter((fold) => fold.open).map((fold) => fold.id),
      directions: tables.map((table) => getHeaders(table).map((header) => header.getAttribute("aria-sort"))),
    };
    history.replaceState({ ...history.state, evalsite }, "");
  }

  /** Apply the stored state. The browser restores the scroll position itself, once the page has its height. */
  function restoreState() {
    /** @type {Record<"openIds", string[]> & Record<"directions", (string | null)[][]>} */
    const { openIds, directions } = history.state?.evalsite ?? { openIds: [], directions: [] };
    for (const fold of folds) fold.open = openIds.includes(fold.id);
    for (const [tableIndex, table] of tables.entries()) {
      const columnIndex = directions[tableIndex]?.findIndex(Boolean) ?? -1;
      if (getHeaders(table)[columnIndex]) sortRows(table, columnIndex, directions[tableIndex][columnIndex]);
    }
    if (!history.state?.evalsite) openTargetFold();
  }

  function openTargetFold() {
    for (const fold of folds) fold.open ||= location.hash === `#${encodeURI(fold.id)}`;
  }

  /**
   * Sort by one column, or restore the declared order if `direction` is null. Cells without a number come last.
   * @param {HTMLTableElement} table
   * @param {number} columnIndex
   * @param {string | null} direction
   */
  function sortRows(table, columnIndex, direction) {
    const headers = getHeaders(table);
    const rows = [...(declaredRows.get(table) ?? [])];
    const sign = direction === "ascending" ? 1 : -1;
    for (const header of headers) header.removeAttribute("aria-sort");
    if (direction) {
      headers[columnIndex].setAttribute("aria-sort", direction);
      rows.sort((leftRow, rightRow) => {
        const [left, right] = [leftRow.cells[columnIndex], rightRow.cells[columnIndex]];
        if (left.dataset.value && right.dataset.value) return sign * (+left.dataset.value - +right.dataset.value);
        if (left.dataset.value || right.dataset.value) return left.dataset.value ? -1 : 1;
        return sign * collator.compare(left.textContent ?? "", right.textContent ?? "");
      });
    }
    table.tBodies[0].append(...rows);
  }

  /**
   * Make each header cycle through both directions and the declared order. Numbers start with the largest.
   * @param {HTMLTableElement} table
   */
  function addSortButtons(table) {
    for (const header of getHeaders(table)) {
      const directions = header.matches(".words") ? ["ascending", "descending"] : ["descending", "ascending"];
      const button = Object.assign(document.createElement("button"), { type: "button", className: "sort" });
      button.setAttribute("aria-label", `Sort by ${header.textContent}`);
      header.insertBefore(button, header.querySelector("small"));
      header.addEventListener("click", (event) => {
        if (event.target instanceof Element && event.target.closest("a")) return;
        const nextIndex = directions.indexOf(header.getAttribute("aria-sort") ?? "") + 1;
        sortRows(table, header.cellIndex, directions[nextIndex] ?? null);
      });
    }
  }

  /** @param {string} text */
  const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();

  /**
   * Decode the options that finder.py wrote into `finder`.
   * @param {Element} finder
   */
  function readOptions(finder) {
    /** @type {[string, string, (string | string[])[]]} */
    const [prefix, suffix, options] = JSON.parse(finder.querySelector("script")?.textContent ?? "");
    const siteUrl = new URL("..", /** @type {HTMLAnchorElement} */ (finder.querySelector("a[hidden]")).href);
    return options.map((option) => {
      const [text, infix] = typeof option === "string" ? [option, encodeURIComponent(option)] : option;
      return { text, key: normalizeText(text), url: siteUrl + prefix + infix + suffix };
    });
  }

  /**
   * Return the `options` that contain each word of `query`: an equal one, those that start with it, then the rest.
   * @param {ReturnType<typeof readOptions>} options
   * @param {string} query
   */
  function findMatches(options, query) {
    const queryKey = normalizeText(query).trim();
    const words = queryKey.split(/\s+/);
    /** @param {typeof options[0]} option */
    const getScore = ({ text, key }) => +(text === query) + +(key === queryKey) + +key.startsWith(queryKey);
    const matches = options.filter(({ key }) => words.every((word) => key.includes(word)));
    return matches.sort((left, right) => getScore(right) - getScore(left));
  }

  /**
   * List the matches as links while the reader types. The arrow keys move the focus, and Enter opens the first.
   * @param {Element} finder
   */
  function initializeFinder(finder) {
    const input = /** @type {HTMLInputElement} */ (finder.querySelector("input"));
    const list = /** @type {HTMLElement} */ (finder.querySelector(".matches"));
    const status = /** @type {HTMLElement} */ (finder.querySelector("[role=status]"));
    /** @type {ReturnType<typeof readOptions> | undefined} */
    let options;

    function showMatches() {
      options ??= readOptions(finder);
      const matches = input.value ? findMatches(options, input.value) : [];
      const links = matches
        .slice(0, MAX_MATCH_COUNT)
        .map(({ text, url }) =>
          Object.assign(document.createElement("a"), { textContent: text, href: url, dir: "auto" }),
        );
      list.replaceChildren(...links);
      const countText = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "match" : "matches"}`;
      const limitText = links.length < matches.length ? `The first ${links.length} of ` : "";
      status.textContent = input.value && limitText + countText;
    }

    input.addEventListener("input", showMatches);
    input.addEventListener("focus", showMatches);
    // Safari does not focus a clicked link, so the list would be hidden before the click.
    list.addEventListener("mousedown", (event) => event.preventDefault());
    finder.addEventListener("keydown", (event) => {
      const { key, target, isComposing } = /** @type {KeyboardEvent} */ (event);
      const stops = [input, ...list.querySelectorAll("a")];
      if (isComposing) return;
      if (key === "Enter" && target === input) stops[1]?.click();
      if (key === "Escape") input.focus();
      if (key !== "ArrowDown" && key !== "ArrowUp") return;
      event.preventDefault();
      stops[stops.indexOf(/** @type {HTMLInputElement} */ (target)) + (key === "ArrowDown" ? 1 : -1)]?.focus();
    });
  }

  /** Open every fold until printing ends. */
  function openFoldsForPrinting() {
    const closedFolds = folds.filter((fold) => !fold.open);
    for (const fold of closedFolds) fold.open = true;
    const closeFolds = () => {
      for (const fold of closedFolds) fold.open = false;
    };
    addEventListener("afterprint", closeFolds, { once: true });
  }

  /** Copy the top level of Quarto's table of contents below the title, where report.css shows it on a phone. */
  function copyContents() {
    const links = [...document.querySelectorAll(".sidebar #TOC > ul > li > a")];
    if (!links.length) return;
    const contents = Object.assign(document.createElement("nav"), { className: "evalsite-contents" });
    contents.setAttribute("aria-label", "Contents");
    for (const link of links) {
      const href = link.getAttribute("href");
      contents.append(Object.assign(document.createElement("a"), { textContent: link.textContent, href }));
    }
    document.querySelector("#title-block-header")?.append(contents);
  }

  copyContents();
  tables.forEach(addSortButtons);
  document.querySelectorAll(".evalsite .finder").forEach(initializeFinder);
  restoreState();
  for (const fold of folds) fold.addEventListener("toggle", saveState);
  // A link within the page starts a history entry without a state, so each click stores it again.
  document.addEventListener("click", saveState);
  addEventListener("hashchange", openTargetFold);
  addEventListener("beforeprint", openFoldsForPrinting);
});
