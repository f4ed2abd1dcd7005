"""Opening a site in a browser."""

import functools
import http.server
import threading
from contextlib import contextmanager
from pathlib import Path

from helpers import read_item_rows, select_rows
from playwright.sync_api import expect

READ_LINKS_SCRIPT = (
    "links => links.map(a => [a.getAttribute('href'), a.dataset.count, a.textContent.trim(), a.dataset.claim ?? ''])"
)

VISIT_SCRIPT = """async (fragment) => {
  if (location.hash.slice(1) !== fragment) {
    location.hash = fragment;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  }
  const count = document.getElementById("match-count");
  while (!count.dataset.count) await new Promise((done) => setTimeout(done));
  const rows = [...document.querySelectorAll("[data-item-id]")];
  return [Number(count.dataset.count), rows.map((row) => row.dataset.itemId)];
}"""


def open_explorer(page, site, fragment=""):
    page.goto(f"{(site / 'evidence/index.html').as_uri()}#{fragment}")
    return page.evaluate(VISIT_SCRIPT, fragment)


@contextmanager
def serve_directory(directory):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def expect_match_count(page, count):
    expect(page.locator("#match-count")).to_have_attribute("data-count", str(count))


def download_selection(page):
    with page.expect_download() as download:
        page.click("#download")
    return Path(download.value.path())


def check_every_link(page, site):
    rows = read_item_rows(site)
    page.goto((site / "index.html").as_uri())
    links = page.eval_on_selector_all('a[href^="evidence/"]:not([hidden])', READ_LINKS_SCRIPT)
    open_explorer(page, site)
    visits = {link: page.evaluate(VISIT_SCRIPT, link.partition("#")[2]) for link in {link for link, *_ in links}}
    for link, count, *_ in links:
        ids = [row["item_id"] for row in select_rows(rows, link)]
        assert int(count) == visits[link][0] == len(ids), link
        assert set(visits[link][1]) <= set(ids)
        assert len(set(visits[link][1])) == min(len(ids), 50)
    return rows, links
