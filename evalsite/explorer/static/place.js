// Keeps the reader's place: in each view that Back returns to, and in the report.

const Place = (() => {
  /** @type {number | undefined} */
  let timer;

  /** Safari limits how often a page may do this. */
  function remember() {
    clearTimeout(timer);
    if (!document.querySelector('[aria-busy="true"]'))
      history.replaceState({ top: scrollY, inner: breakdown()?.scrollTop }, "");
  }

  function breakdown() {
    return document.querySelector("#breakdown .scroll");
  }

  /** Gives whether this view had been seen before. */
  function restore() {
    if (!history.state) return false;
    scrollTo(0, history.state.top);
    breakdown()?.scrollTo(0, history.state.inner);
    return true;
  }

  /** Going back keeps the report's place, which its link would not. @param {MouseEvent} event */
  function toReport(event) {
    // @ts-expect-error: only newer browsers can list their history.
    const { navigation } = window;
    if (!navigation?.currentEntry || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const [here, site] = [location.href.split("#")[0], new URL("..", location.href).href];
    /** @type {{url: string, key: string}[]} */
    const before = navigation.entries().slice(0, navigation.currentEntry.index);
    const report = before.findLast(({ url }) => !url.startsWith(here));
    if (!report?.url.startsWith(site)) return;
    event.preventDefault();
    navigation.traverseTo(report.key);
  }

  function start() {
    history.scrollRestoration = "manual"; // the browser would do it before the rows are there
    addEventListener("click", remember, true);
    addEventListener("change", remember, true);
    addEventListener("scroll", () => {
      clearTimeout(timer);
      timer = setTimeout(remember, 400);
    });
    Dom.byId("report").onclick = toReport;
  }

  return { start, restore };
})();
