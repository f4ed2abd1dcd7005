"""The finder block, in a page of its own."""

from urllib.parse import quote

from helpers import write_file
from playwright.sync_api import expect

from evalsite.report.blocks import Finder, Hyperlink
from evalsite.report.renderers.formats import get_template_environment, load_macros


def open_finder(page, directory, texts):
    """Open a page with a finder of `texts`. Return its markup and the URL of each text."""
    options = [Hyperlink(text, f"evidence/index.html#label={quote(text, safe='')}&_by=group") for text in texts]
    markup = str(load_macros("html").block(Finder("Find a label", options)))
    head = get_template_environment("html").get_template("head.html").render(build="")
    page.goto(
        write_file(
            directory / "index.html", f'<meta charset="utf-8">{head}<div class="evalsite">{markup}</div>'
        ).as_uri()
    )
    return markup, {option.text: f"{directory.as_uri()}/{option.link}" for option in options}


def test_finder_shows_text_verbatim_and_keeps_links(page, tmp_path):
    texts = ["</script><b>x</b>", "<!--<script>", "{{< env HOME >}}", "a&b=c", "it's (100%)", "猫", 'a\\"b', "a", "A"]
    markup, url_by_text = open_finder(page, tmp_path, texts)
    assert "{" not in markup
    for text in texts:
        page.get_by_label("Find a label").fill(text)
        first_match = page.locator(".matches a").first
        assert (first_match.text_content(), first_match.get_attribute("href")) == (text, url_by_text[text])
    assert page.locator("b").count() == 0


def test_finder_of_20000_options_is_small_and_navigable_by_keys(page, tmp_path):
    texts = [f"Café_{number}" for number in range(20_000)] + ["plain"]
    markup, url_by_text = open_finder(page, tmp_path, texts)
    assert len(markup) < 40 * len(texts)
    page.get_by_label("Find a label").press_sequentially("cafe 1999")
    expect(page.get_by_role("status")).to_have_text("The first 8 of 12 matches")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_attribute("href", url_by_text["Café_19990"])
    page.get_by_label("Find a label").fill("tea")
    expect(page.get_by_role("status")).to_have_text("0 matches")
