// Shows the view that the address names. Every control only changes the address, so Back works.

const Page = (() => {
  const { element, byId, fill } = Dom;
  const main = byId("main");
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const download = /** @type {HTMLButtonElement} */ (byId("download"));
  let work = new AbortController();
  /** The view on show. @type {Found | undefined} */
  let shown;
  /** @type {number | undefined} */
  let typing;

  /** @param {View} view */
  function begin(view) {
    main.setAttribute("aria-busy", "true");
    byId("match-count").removeAttribute("data-count");
    fill(byId("match-count"), view.search && view.search !== shown?.view.search ? "Searching…" : "Loading…");
    fill(byId("description"), Words.describe(view));
    fill(byId("chips"), Facets.chips(view));
    fill(byId("controls"), Results.controls(view), Breakdown.controls(view), Rows.controls(view));
    fill(byId("message"));
    if (search.value !== view.search && !typing) search.value = view.search;
  }

  /** @param {number} count */
  function end(count) {
    fill(
      byId("match-count"),
      `${Words.number(count)} item${count === 1 ? "" : "s"} `,
      element("span", {}, `of ${Words.number(Site.count)}`),
    );
    byId("match-count").dataset.count = String(count);
    byId("rows").hidden = byId("results").hidden = download.disabled = !count;
    main.setAttribute("aria-busy", "false");
    main.classList.remove("stale");
  }

  async function show() {
    work.abort();
    work = new AbortController();
    const [view, { signal }] = [Address.read(), work];
    begin(view);
    try {
      const found = await Query.find(view, signal);
      const parts = await Promise.all([
        Results.render(found),
        Breakdown.render(found),
        Item.render(found),
        Rows.table(found),
      ]);
      await Store.confirm();
      signal.throwIfAborted();
      const before = shown?.view;
      shown = found;
      for (const [place, id] of ["results", "breakdown", "item", "rows"].entries()) fill(byId(id), parts[place]);
      fill(byId("pages"), Rows.pager(found));
      main.classList.toggle("one-item", Boolean(view.item));
      byId("rows").classList.toggle("grid", view.view === "grid" && Boolean(Site.image));
      if (!found.rows.length) fill(byId("message"), "No items match this selection. Remove a filter to see more.");
      end(found.rows.length);
      Rows.fit(byId("rows"));
      if (!Place.restore() && before) moveTo(before, view);
    } catch (error) {
      if (!signal.aborted) await fail(error, signal);
      return;
    }
    await Facets.show(shown).catch((error) => explain(error, signal, show));
  }

  /** Takes the reader to what is new. @param {View} before @param {View} view */
  function moveTo(before, view) {
    if (view.item) {
      byId("item-title").focus();
    } else if (before.item) {
      const row = [...document.querySelectorAll("[data-item-id]")].find(
        (node) => node.getAttribute("data-item-id") === before.item,
      );
      /** @type {HTMLElement | null | undefined} */ (row?.querySelector("a.code"))?.focus();
    } else if (view.page !== before.page) {
      byId("items").scrollIntoView();
      byId("items").focus({ preventScroll: true });
    }
  }

  /** The rows of the view before stay, dimmed, unless the link itself is at fault. @param {unknown} error @param {AbortSignal} signal */
  async function fail(error, signal) {
    await explain(error, signal, show);
    if (signal.aborted) return;
    if (error instanceof Query.Invalid) {
      shown = undefined;
      for (const id of ["results", "breakdown", "item", "rows", "pages"]) fill(byId(id));
      end(0);
      return;
    }
    fill(byId("match-count"), "Not loaded");
    main.setAttribute("aria-busy", "false");
    main.classList.add("stale");
  }

  /** @param {unknown} error @param {AbortSignal} signal @param {() => void} retry */
  async function explain(error, signal, retry) {
    if (signal.aborted) return;
    const cause = await Store.confirm().then(
      () => error,
      (changed) => changed,
    );
    if (signal.aborted) return;
    /** @param {string} text @param {() => void} act */
    const button = (text, act) => Object.assign(element("button", { type: "button" }, text), { onclick: act });
    if (cause instanceof Store.Changed) {
      fill(
        byId("message"),
        "The report has changed since this page was opened. ",
        button("Reload", () => location.reload()),
      );
    } else if (cause instanceof Query.Invalid) {
      fill(byId("message"), cause.message);
    } else {
      const what =
        cause instanceof Store.Unreachable
          ? `${cause.message} could not be loaded. The connection may have dropped, or the file may be missing.`
          : `The data could not be read (${cause}).`;
      fill(byId("message"), `${what} `, button("Retry", retry));
    }
    byId("message").scrollIntoView({ block: "nearest" });
  }

  /** A search that follows a search takes its place in the history. */
  function applySearch() {
    clearTimeout(typing);
    typing = undefined;
    const view = Address.read();
    if (view.search !== search.value)
      location[view.search ? "replace" : "assign"](Address.of(view, { search: search.value }));
  }

  async function save() {
    if (download.textContent === "Preparing…") return;
    applySearch();
    download.textContent = "Preparing…";
    const { signal } = new AbortController(); // it goes on, wherever the reader goes meanwhile
    try {
      await Download.save((await Query.find(Address.read(), signal)).rows);
    } catch (error) {
      await explain(error, signal, () => {
        fill(byId("message"));
        save();
      });
    }
    download.textContent = "Download CSV";
  }

  /** Steps from item to item do not fill the history. @param {Event} event @param {string | null | undefined} address */
  function step(event, address) {
    if (!address) return;
    event.preventDefault();
    location.replace(address);
  }

  function start() {
    search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(applySearch, 350);
    };
    byId("tools").onsubmit = (event) => {
      event.preventDefault();
      applySearch();
    };
    download.onclick = save;
    byId("item").onclick = (event) =>
      step(event, /** @type {Element} */ (event.target).closest("nav a")?.getAttribute("href"));
    addEventListener("keydown", (event) => step(event, Item.linkFor(event)));
    addEventListener("hashchange", show);
    addEventListener("resize", () => Rows.fit(byId("rows")));
    const filters = /** @type {HTMLDetailsElement} */ (byId("filters"));
    filters.append(
      ...Facets.start(
        Address.read(),
        (facet) => shown && Facets.show(shown, [facet]).catch((error) => shown && explain(error, shown.signal, show)),
      ),
    );
    filters.open = matchMedia("(min-width: 64rem)").matches;
    main.hidden = false;
    Place.start();
    show();
  }

  return { start };
})();

Page.start();
