// Elements. Users' text only ever becomes text nodes.

const Dom = (() => {
  /** @param {Children} children @returns {(Node | string)[]} */
  function flat(children) {
    return children.flatMap((child) => (Array.isArray(child) ? flat(child) : child || []));
  }

  /** @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag @param {Record<string, string | number | undefined>} attributes @param {Children} children */
  function element(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes))
      if (value !== undefined) node.setAttribute(name, String(value));
    node.append(...flat(children));
    return node;
  }

  /** @param {string} id */
  function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
  }

  /** Keeps the keyboard's place when the control that has it is made anew. @param {HTMLElement} node @param {Children} children */
  function fill(node, ...children) {
    const focused = node !== document.activeElement && node.contains(document.activeElement) && document.activeElement;
    node.replaceChildren(...flat(children));
    if (focused) (document.getElementById(focused.id) ?? byId("match-count")).focus({ preventScroll: true });
  }

  /** @param {Children} parts @param {string} between @returns {Children} */
  function joined(parts, between) {
    return parts.map((part, index) => (index ? [between, part] : part));
  }

  /** @param {string} id @param {string} title @param {[string, string][]} options - each a value and its text
   * @param {string} chosen @param {(value: string) => string} addressFor */
  function menu(id, title, options, chosen, addressFor) {
    const select = element(
      "select",
      { id },
      options.map(([value, text]) => new Option(text, value, false, value === chosen)),
    );
    select.onchange = () => location.assign(addressFor(select.value));
    return element("label", { class: "menu" }, `${title} `, select);
  }

  /** A box that narrows a list of values. @param {string} id @param {string} title */
  function finder(id, title) {
    const label = `Find a value of ${title}`;
    return element("input", { id, type: "search", placeholder: "Find a value", "aria-label": label });
  }

  /** @param {Child} headings @param {HTMLElement} body */
  function table(headings, body) {
    const head = element("thead", {}, element("tr", {}, headings));
    return element("div", { class: "scroll", tabindex: 0 }, element("table", {}, head, body));
  }

  return { element, byId, fill, joined, menu, finder, table };
})();
