// What the page was told of its report.

const Site = (() => {
  /** @type {About} */
  const about = JSON.parse(document.getElementById("about")?.textContent ?? "");
  /** @type {Column[]} */
  const columns = about.columns.map((column, number) => ({
    ...column,
    number,
    values: about.lists[column.list ?? -1],
  }));
  const named = new Map(columns.map((column) => [column.name, column]));

  /** @param {string} role @param {System} [system] */
  function withRole(role, system) {
    return columns.filter((column) => column.role === role && column.system === system?.name && !column.empty);
  }

  /** The column that a filter's key is about, the end that it bounds, and whether it requires all its tags.
   * @param {string} key */
  function termOf(key) {
    if (named.has(key)) return { column: named.get(key) };
    for (const [end, prefix] of Object.entries(about.bounds)) {
      const column = key.startsWith(prefix) ? named.get(key.slice(prefix.length)) : undefined;
      if (column?.kind === "number") return { column, end };
    }
    const column = key.startsWith(about.allTags) ? named.get(key.slice(about.allTags.length)) : undefined;
    return column?.tags ? { column, requiresAll: true } : {};
  }

  /** The one that was picked, or else the one that a filter on paired outcomes is against. @param {View} view */
  function baselineOf(view) {
    const name = view.baseline || [...view.filters.keys()].map((key) => named.get(key)?.reference).find(Boolean);
    return about.systems.find((system) => system.name === name) ?? about.systems[0];
  }

  /** The baseline, then the systems that the view is about. @param {View} view */
  function systemsFor(view) {
    const keys = [...view.filters.keys(), view.sort.replace(/^-/, "")];
    const involved = new Set(keys.map((key) => termOf(key).column?.system));
    /** @param {System} system */
    const place = (system) => (system === baselineOf(view) ? 0 : involved.has(system.name) ? 1 : 2);
    return about.systems.toSorted((one, other) => place(one) - place(other));
  }

  return {
    ...about,
    columns,
    named,
    withRole,
    termOf,
    baselineOf,
    systemsFor,
    id: withRole("id")[0],
    /** @type {Column | undefined} */
    expected: withRole("expected")[0],
    /** @type {Column | undefined} */
    image: withRole("image")[0],
  };
})();
