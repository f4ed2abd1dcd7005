// The view is the address's fragment. Different keys must all hold; a repeated key means any of its values.

const Address = (() => {
  const STATE = /** @type {[keyof State, string][]} */ (Object.entries(Site.keys));

  function read() {
    const view = /** @type {View} */ ({ ...Object.fromEntries(STATE.map(([name]) => [name, ""])), filters: new Map() });
    for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
      const state = STATE.find(([, other]) => other === key);
      if (state) view[state[0]] = value.normalize();
      else view.filters.set(key.normalize(), new Set(view.filters.get(key.normalize())).add(value.normalize()));
    }
    return view;
  }

  /** The address of a view with changes. It starts at the first page. @param {View} view @param {Partial<View>} changes */
  function of(view, changes) {
    const changed = { ...view, page: "", item: "", ...changes };
    const pairs = [...changed.filters].flatMap(([key, values]) => [...values].map((value) => [key, value]));
    pairs.push(...STATE.filter(([name]) => changed[name]).map(([name, key]) => [key, changed[name]]));
    return `#${pairs.map((pair) => pair.map((text) => encodeURIComponent(text.toWellFormed())).join("=")).join("&")}`;
  }

  /** With other values for one key, or with none. @param {Filters} filters @param {string} key @param {string[]} values */
  function set(filters, key, values) {
    const changed = new Map(filters).set(key, new Set(values));
    if (!values.length) changed.delete(key);
    return changed;
  }

  /** @param {Filters} filters @param {string} key @param {string} value */
  function toggled(filters, key, value) {
    const values = [...(filters.get(key) ?? [])];
    return set(filters, key, values.includes(value) ? values.filter((other) => other !== value) : [...values, value]);
  }

  /** Those of its items with this value. A link has no "and" for two tags, so it then names the lists that hold both.
   * @param {Filters} filters @param {Column} column @param {string} value */
  function narrowed(filters, { name, values = [], members }, value) {
    const chosen = filters.get(name);
    if (!members || !chosen || chosen.has(value)) return set(filters, name, [value]);
    const isChosen = (/** @type {number} */ code) => [values[code], ...members[code]].some((one) => chosen.has(one));
    return set(
      filters,
      name,
      values.filter((_, code) => members[code].includes(value) && isChosen(code)),
    );
  }

  /** Those of its items with one of these statuses. @param {Filters} filters @param {System} system @param {string[]} statuses */
  function withStatus(filters, system, statuses) {
    const { name } = Site.withRole("status", system)[0];
    const kept = statuses.filter((status) => filters.get(name)?.has(status) ?? true);
    return set(filters, name, kept.length ? kept : [""]); // no item has a blank status
  }

  /** @param {Filters} filters @param {System} right @param {System} wrong */
  function onlyCorrect(filters, right, wrong) {
    return withStatus(withStatus(filters, right, [Site.statuses.correct]), wrong, Site.statuses.others);
  }

  return { read, of, set, toggled, narrowed, withStatus, onlyCorrect };
})();
