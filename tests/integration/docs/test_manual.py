"""The manual's examples run, and it states every key, limit and problem code."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT, read_code_blocks

from evalsite import limits
from evalsite.plan.model import Check, Plan


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples_run(project, page):
    assert read_code_blocks(page, "python")
    subprocess.run([sys.executable, "-c", "\n".join(read_code_blocks(page, "python"))], cwd=project, check=True)


def test_plans_in_the_manual_are_valid():
    for example in read_code_blocks("docs/plan.md", "json"):
        Plan.model_validate_json(example)


def test_the_manual_states_every_key_and_limit():
    plan, inputs = ((ROOT / "docs" / name).read_text() for name in ("plan.md", "inputs.md"))
    assert [key for key in (*Plan.model_fields, *Check.model_fields) if f"`{key}`" not in plan] == []
    assert [name for name, value in vars(limits).items() if name.isupper() and f"{value:,}" not in inputs] == []


def test_the_manual_lists_exactly_the_problem_codes_of_the_source():
    source = "".join(path.read_text() for path in ROOT.glob("evalsite/**/*.py"))
    documented_codes = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    assert documented_codes == sorted(set(re.findall(r'\bcode="(\w+)"', source)))


def test_links_in_the_manual_resolve():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = re.sub(r"`[^`\n]*`", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_post_render_imports_no_data_library():
    script = "import sys, evalsite.cli.main, evalsite.quarto.hooks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "evalsite.quarto.post_render" in loaded
    assert not {"numpy", "pyarrow", "jinja2"}.intersection(loaded)
