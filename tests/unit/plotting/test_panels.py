"""The conversion of drawn charts to panels that stretch."""

from xml.etree import ElementTree

import pytest

from evalsite.plotting.charts import Changes, Mark, Matrix, Point
from evalsite.plotting.svg import render_svg
from evalsite.plotting.text_layout import wrap_labels
from evalsite.report.renderers.panels import compute_panel_layout

FIELDS = {"name": "chart", "description": "", "measure": "Items"}


def compute_layout(*charts):
    return compute_panel_layout(charts, list(map(render_svg, charts)), has_links=True)


def make_point(row, column, value):
    return Point(row, column, value, Mark(f"{abs(value):,}", f"link-{value}", abs(value), "claim"))


def make_changes(name, lost_count, gained_count):
    points = make_point(0, 0, -lost_count), make_point(0, 1, gained_count)
    return Changes(rows=(name,), points=points, limits=(-1000, 3000), **FIELDS)


def test_bars_are_percentages_of_axis_and_links_follow_their_ends():
    plot = compute_layout(make_changes("a", 1000, 2000)).panels[0].plot
    bars = ElementTree.fromstring(plot.markup).findall("rect")
    lengths = [float(bar.get(name).removesuffix("%")) for bar in bars for name in ("x", "width")]
    assert lengths[:4] == pytest.approx([0, 25, 25, 50], abs=0.02)
    (_, lost_box), (_, gained_box) = plot.links
    assert gained_box[0] == pytest.approx((75, 3), abs=0.1)
    assert lost_box[0][0] == 0
    assert -plot.margins[0] <= lost_box[0][1] < -lost_box[2][1]


def test_only_panels_with_equal_rows_share_labels():
    assert compute_layout(make_changes("a", 1, 2), make_changes("a", 30, 4)).can_share_labels
    assert not compute_layout(make_changes("a", 1, 2), make_changes("b", 30, 4)).can_share_labels


def test_truncated_column_label_has_tooltip_and_is_listed():
    name = "support/billing/refund_request/needs_manual_review_by_agent"
    points = make_point(0, 0, 1), make_point(0, 1, 2)
    layout = compute_layout(
        Matrix(rows=("a",), columns=(name, "b"), axis_titles=("x", "y"), points=points, limits=(0, 2), **FIELDS)
    )
    ((displayed, full),) = layout.truncated_texts
    assert (full, "…" in displayed) == (name, True)
    assert f"{displayed}<title>{name}</title>" in layout.panels[0].plot.markup


def test_wrapped_label_has_at_most_one_ellipsis():
    assert wrap_labels(["deepseek-ai/deepseek-coder-33b-instruct-v1.5"], 125)[0].count("…") == 1
