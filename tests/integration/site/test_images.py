"""Downscaled copies of the items' images, in the site and its pages."""

import io

import numpy as np
import pandas as pd
import pytest
from browsing import open_explorer
from helpers import (
    assert_problem,
    get_error_message,
    hash_files,
    read_item_rows,
    read_json,
    run_evalsite,
    run_quarto,
    write_file,
)
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

import evalsite

ARGUMENTS = ["--predicted-column", "old", "--predicted-column", "new", "--image", "photo"]


def encode_image(image, format="PNG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def create_photo():
    """Return a JPEG with a red left half, a blue right half, metadata, and EXIF orientation 6 (rotate clockwise)."""
    image, exif = Image.new("RGB", (1200, 600), "blue"), Image.Exif()
    image.paste("red", (0, 0, 600, 600))
    exif.update({0x0112: 6, 0x013B: "secret artist"})
    return encode_image(image, "JPEG", exif=exif, comment=b"secret comment", xmp=b"secret xmp", icc_profile=b"secret")


def write_items(directory, third_image_path=""):
    write_file(directory / "secret folder/one.jpg", create_photo())
    write_file(directory / "two.png", encode_image(Image.new("RGBA", (8, 8), (0, 0, 0, 0))))
    rows = [
        ["1", "a", "a", "b", "secret folder/one.jpg"],
        ["2", "b", "a", "b", "two.png"],
        ["3", "a", "a", "a", third_image_path],
    ]
    return write_file(directory / "t.csv", [["item_id", "expected_label", "old", "new", "photo"], *rows])


def test_copies_are_downscaled_oriented_and_stripped_of_metadata(page, tmp_path):
    site, items = tmp_path / "site", write_items(tmp_path / "data")
    run_evalsite("render", items, *ARGUMENTS, "--pdf", "--out", site)
    first_path, second_path, third_path = (row["photo"] for row in read_item_rows(site))
    copy = Image.open(site / first_path)
    assert (copy.size, third_path) == ((256, 512), "")
    assert [np.argmax(copy.getpixel((128, y))) for y in (10, 500)] == [0, 2]
    assert Image.open(site / second_path).getpixel((4, 4)) == (255, 255, 255)
    assert [name for name in hash_files(site) if b"secret" in (site / name).read_bytes()] == []
    assert {first_path, second_path} <= read_json(site / "evaluation_manifest.json")["outputs"].keys()
    assert sum(len(pdf_page.images) for pdf_page in PdfReader(site / "report.pdf").pages) >= 2
    run_evalsite("verify", site)
    run_evalsite("replay", items, *ARGUMENTS, "--against", site, "--out", tmp_path / "again")

    page.goto((site / "index.html").as_uri())
    heights = page.eval_on_selector_all("table.examples img", "images => images.map((img) => img.naturalHeight)")
    assert heights == [160, 8]
    open_explorer(page, site)
    expect(page.locator("#rows img").first).to_have_js_property("naturalHeight", 512)
    page.select_option("#layout", "grid")
    expect(page.locator("#rows")).to_have_class("grid")
    assert len({row.bounding_box()["y"] for row in page.locator("[data-item-id]").all()}) == 1
    page.click("#rows img >> nth=0")
    expect(page.locator("#item img")).to_have_js_property("naturalHeight", 512)


@pytest.mark.parametrize("wrap_bytes", [bytes, lambda data: {"bytes": data, "path": "secret.jpg"}])
def test_image_bytes_are_read_from_parquet_and_dataframe(tmp_path, wrap_bytes):
    png_16_bit = encode_image(Image.fromarray(np.array([[0, 30000, 60000]], np.uint16)))
    frame = pd.DataFrame(
        {
            "expected_label": "a",
            "predicted_label": "a",
            "photo": [wrap_bytes(create_photo()), wrap_bytes(png_16_bit), None],
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    sites = [
        evalsite.evaluate(items, images="photo").build(tmp_path / str(index))
        for index, items in enumerate((frame, tmp_path / "t.parquet"))
    ]
    assert hash_files(sites[0] / "evidence/images") == hash_files(sites[1] / "evidence/images")
    assert np.asarray(Image.open(sites[0] / read_item_rows(sites[0])[1]["photo"]))[0] == pytest.approx(
        [0, 127, 255], abs=4
    )


@pytest.mark.parametrize(
    ("name", "create_content", "code", "values"),
    [
        ("absent.png", None, "missing_image", []),
        ("https://example.org/a.png", None, "image_url", []),
        ("text.png", lambda: b"no image", "undecodable_image", []),
        ("cut.jpg", lambda: create_photo()[:3000], "undecodable_image", []),
        ("vast.png", lambda: encode_image(Image.new("1", (10_000, 10_000))), "limit_exceeded", ["80,000,000 pixels"]),
        ("vaster.png", lambda: encode_image(Image.new("1", (20_000, 10_000))), "limit_exceeded", ["80,000,000 pixels"]),
    ],
)
def test_invalid_image_is_rejected_with_line_number(tmp_path, name, create_content, code, values):
    if create_content:
        write_file(tmp_path / name, create_content())
    items = write_items(tmp_path, name)
    message = get_error_message(lambda: evalsite.evaluate(items, ["old"], images="photo").build(tmp_path / "site"))
    assert_problem(message, code, f'"{name}"', *values, file="t.csv", line=4)
    assert not (tmp_path / "site").exists()


def test_init_copies_images_into_project(tmp_path):
    run_evalsite("init", tmp_path / "project", write_items(tmp_path / "outside"), *ARGUMENTS)
    (tmp_path / "outside").rename(tmp_path / "gone")
    run_quarto(tmp_path / "project", "render", "--to", "html")
    assert len(hash_files(tmp_path / "project/output/site/evidence/images")) == 2
