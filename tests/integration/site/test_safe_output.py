"""Writing a site preserves the user's files, and a failed or interrupted run preserves the previous site."""

import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from helpers import (
    EXAMPLE_FILES,
    ROOT,
    append_text,
    assert_problem,
    build_command,
    evaluate_labels,
    hash_files,
    read_json,
    replace_text,
    run_evalsite,
    run_quarto,
    wait_until,
    write_file,
)

from evalsite.site import install

OTHER_INPUTS = [EXAMPLE_FILES[0], f"other={EXAMPLE_FILES[2]}"]


@pytest.fixture
def site(tmp_path):
    run_evalsite("build", *EXAMPLE_FILES, "--out", tmp_path / "site")
    write_file(tmp_path / "site/CNAME", "example.org")
    return tmp_path / "site"


def test_output_path_must_not_be_file_or_nonempty_directory(tmp_path):
    write_file(tmp_path / "notes.txt", "mine")
    stderr = run_evalsite("build", *EXAMPLE_FILES, "--out", tmp_path, status=2).stderr
    assert_problem(stderr, "directory_not_empty", '"notes.txt"')
    stderr = run_evalsite("build", *EXAMPLE_FILES, "--out", tmp_path / "notes.txt", status=2).stderr
    assert_problem(stderr, "not_a_directory", file="notes.txt")
    assert list(hash_files(tmp_path)) == ["notes.txt"]


def test_user_page_and_input_file_are_not_overwritten(site):
    write_file(site / "index.html", "mine")
    original_hashes = hash_files(site)
    stderr = run_evalsite("render", *EXAMPLE_FILES, "--out", site, status=2).stderr
    assert_problem(stderr, "would_overwrite", '"index.html"')
    input_arguments = [site / "artifacts/aligned_items.csv", "--predicted-column", "baseline_label"]
    stderr = run_evalsite("build", *input_arguments, "--out", site, status=2).stderr
    assert_problem(stderr, "would_overwrite_input", "aligned_items.csv")
    assert hash_files(site) == original_hashes


@pytest.mark.parametrize("scenario", ["swapped", "from inside", "without a swap"])
def test_rebuild_preserves_user_files_and_removes_stale_outputs(site, scenario, monkeypatch):
    run_evalsite("render", *EXAMPLE_FILES, "--pdf", "--out", site)
    stale_hash = hash_files(write_file(site / "stale/old.txt", "old").parent)["old.txt"]
    replace_text(site / "evaluation_manifest.json", '"report.md"', f'"stale/old.txt": "{stale_hash}", "report.md"')
    user_files = [write_file(site / name, name) for name in (".git/HEAD", "artifacts/notes.txt")]
    (site / ".git/refs").mkdir()
    (site / "link").symlink_to(site.parent)
    if scenario == "from inside":
        monkeypatch.chdir(site)
    if scenario == "without a swap":
        monkeypatch.setattr(install.sys, "platform", "darwin")
    evaluate_labels("a", "a", match="normalized").build(site)
    managed_paths = {*read_json(site / "evaluation_manifest.json")["outputs"], "evaluation_manifest.json"}
    assert set(hash_files(site)) - managed_paths == {"CNAME", ".git/HEAD", "artifacts/notes.txt"}
    assert [path.read_text() for path in user_files] == [".git/HEAD", "artifacts/notes.txt"]
    assert (site / ".git/refs").is_dir()
    assert (site / "link").is_symlink()
    assert not (site / "stale").exists()
    assert list(site.parent.iterdir()) == [site]
    run_evalsite("verify", site)


def test_rebuild_does_not_delete_manifest_path_outside_site(site):
    outside_file = write_file(site.parent / "outside.txt", "mine")
    manifest = site / "evaluation_manifest.json"
    manifest.write_text(manifest.read_text().replace('"report.md"', '"../outside.txt": "0", "report.md"'))
    run_evalsite("build", *OTHER_INPUTS, "--out", ".", cwd=site)
    assert outside_file.exists()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_leaves_site_unchanged_and_no_sibling_files(site, signal_number, tmp_path_factory):
    original_hashes, temporary_directory = hash_files(site), tmp_path_factory.mktemp("scratch")
    options = {
        "stderr": subprocess.PIPE,
        "start_new_session": True,
        "env": os.environ | {"TMPDIR": str(temporary_directory)},
    }
    with subprocess.Popen(build_command("render", *OTHER_INPUTS, "--pdf", "--out", site), **options) as process:
        wait_until(lambda: any(temporary_directory.rglob("summary.json")))
        os.killpg(process.pid, signal_number)
        assert b"Traceback" not in process.stderr.read()
    assert hash_files(site) == original_hashes
    assert list(site.parent.iterdir()) == [site]


KILL_ON_EVENT_SCRIPT = """
import os, sys, evalsite.__main__
def kill_on_event(event, arguments):
    if event == os.environ["EVENT"] and os.environ["EVENT_ARGUMENT"] in str(arguments):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill_on_event)
evalsite.__main__.run()
"""


@pytest.mark.parametrize(
    ("event", "event_argument", "is_swapped"),
    [
        ("shutil.copyfile", ".evalsite-new/site/artifacts/summary.json", False),
        ("ctypes.dlsym", "renameat2", False),
        ("os.remove", "summary.json", True),  # during the deletion of the old site
    ],
)
def test_install_is_atomic_under_sigkill(site, event, event_argument, is_swapped):
    write_file(site / "CNAME", "mine")
    original_hashes, arguments = hash_files(site), ["build", *OTHER_INPUTS, "--out", site]
    process = subprocess.run(
        [sys.executable, "-c", KILL_ON_EVENT_SCRIPT, *arguments],
        env=os.environ | {"EVENT": event, "EVENT_ARGUMENT": event_argument},
    )
    assert process.returncode == -signal.SIGKILL
    hashes_after_kill = hash_files(site)
    run_evalsite(*arguments)
    assert hashes_after_kill == (hash_files(site) if is_swapped else original_hashes)
    assert (site / "CNAME").read_text() == "mine"
    assert list(site.parent.iterdir()) == [site]


def test_failed_write_leaves_site_unchanged(site):
    original_hashes = hash_files(site)
    process = run_evalsite(
        "build",
        *OTHER_INPUTS,
        "--out",
        site,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert_problem(process.stderr, "write_failed")
    assert hash_files(site) == original_hashes
    assert list(site.parent.iterdir()) == [site]


def test_concurrent_builds_into_one_directory_produce_consistent_site(site):
    processes = [
        subprocess.Popen(build_command("build", EXAMPLE_FILES[0], f"s{index}={EXAMPLE_FILES[1]}", "--out", site))
        for index in range(3)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(list(site.glob("artifacts/*_confusion.csv"))) == 1
    run_evalsite("verify", site)


@pytest.mark.parametrize(
    ("file", "appended_text"),
    [
        ("data/items.csv", "t001,billing,chat,again\n"),
        ("report.qmd", "\n{{< claim nothing >}}\n"),
        ("report.qmd", "\n```{=typst}\n#(\n```\n"),
    ],
)
def test_failed_quarto_render_leaves_site_unchanged(project, file, appended_text):
    run_evalsite("render", cwd=project)
    original_hashes, original_text = hash_files(project / "output"), (project / file).read_text()
    write_file(project / file, original_text + appended_text)
    run_quarto(project, "render", succeeds=False)
    assert hash_files(project / "output") == original_hashes
    write_file(project / file, original_text)
    run_quarto(project, "render")
    run_evalsite("verify", project / "output/site")


def test_quarto_render_preserves_user_files_and_removes_stale_pdf(project):
    write_file(project / "mine/notes.txt", "mine")
    stderr = run_quarto(project, "render", succeeds=False, env=os.environ | {"EVALSITE_SITE": "mine"}).stderr
    assert_problem(stderr, "directory_not_empty", "notes.txt")
    assert list(hash_files(project / "mine")) == ["notes.txt"]
    user_file = write_file(project / "report.pdf", "mine")
    assert_problem(run_quarto(project, "render", succeeds=False).stderr, "would_overwrite", file="report.pdf")
    user_file.unlink()
    run_quarto(project, "render")
    cname = write_file(project / "output/site/CNAME", "example.org")
    original_text = (project / "report.qmd").read_text()
    write_file(project / "CNAME", "another")
    write_file(project / "report.qmd", "[name](CNAME)")
    assert_problem(run_quarto(project, "render", succeeds=False).stderr, "would_overwrite", '"CNAME"')
    write_file(project / "report.qmd", original_text)
    (project / "CNAME").unlink()
    run_quarto(project, "render", "--to", "html")
    assert cname.read_text() == "example.org"
    assert not (project / "output/site/report.pdf").exists()
    run_evalsite("verify", project / "output/site")


def test_files_written_during_rebuild_are_preserved(site):
    written_paths = []
    with subprocess.Popen(build_command("build", *OTHER_INPUTS, "--out", site)) as process:
        while process.poll() is None:
            written_paths.append(write_file(site / f"uploads/{len(written_paths)}.txt", "mine"))
            time.sleep(0.001)
    assert process.returncode == 0
    assert [path for path in written_paths if not path.exists()] == []


def test_file_written_just_before_exchange_is_recovered_after_interruption(site, monkeypatch):
    exchange_directories = install._try_exchange_directories

    def exchange_after_user_write(first, second):
        write_file(site / "late.txt", "mine")
        exchange_directories(first, second)
        monkeypatch.setattr(install, "_remove_swap_directory", lambda *_: None)
        raise KeyboardInterrupt

    monkeypatch.setattr(install, "_try_exchange_directories", exchange_after_user_write)
    with pytest.raises(KeyboardInterrupt):
        evaluate_labels("a", "a").build(site)
    run_evalsite("verify", site)
    [swap_directory] = (path for path in site.parent.iterdir() if path != site)
    assert swap_directory.stat().st_mode & 0o077 == 0
    run_evalsite("build", *OTHER_INPUTS, "--out", site)
    assert (site / "late.txt").read_text() == "mine"
    assert list(site.parent.iterdir()) == [site]


def test_rebuild_preserves_owners_and_modes(site):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    modes = {site: 0o2750, site / "artifacts": 0o710, site / "report.md": 0o640}
    for path, mode in modes.items():
        os.chown(path, *owner)
        path.chmod(mode)
    run_evalsite("build", *OTHER_INPUTS, "--out", site)
    for path, mode in modes.items():
        assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o7777) == (*owner, mode)


def test_user_gitattributes_is_preserved(tmp_path):
    site = shutil.copytree(ROOT / "tests/stored/format_1/site", tmp_path / "site")
    user_file = write_file(site / ".gitattributes", "* -text -diff\n")
    run_evalsite("build", *OTHER_INPUTS, "--out", site)
    assert user_file.read_text() == "* -text -diff\n"
    run_evalsite("verify", site)


def test_edited_file_is_reported_and_backed_up_without_overwriting_earlier_copy(site):
    for number in (1, 2):
        append_text(site / "report.md", f"Note {number}.\n")
        os.utime(site / "report.md", (0, 0))
        stderr = run_evalsite("build", *EXAMPLE_FILES, "--out", site).stderr
        assert_problem(stderr, "edited_output", site / f".evalsite-edited/{number}", file="report.md")
    assert run_evalsite("build", *OTHER_INPUTS, "--out", site).stderr == ""
    assert set(hash_files(site / ".evalsite-edited")) == {"1/report.md", "2/report.md"}
    for number in (1, 2):
        assert (site / f".evalsite-edited/{number}/report.md").read_text().endswith(f"Note {number}.\n")
    run_evalsite("verify", site)


def test_edited_file_that_new_site_lacks_is_backed_up_from_python(site, caplog):
    write_file(site / "artifacts/candidate_confusion.csv", "mine")
    (site / "report.md").unlink()
    evaluate_labels("a", "a").build(site)
    [record] = (record for record in caplog.records if record.levelname == "WARNING")
    assert_problem(record.getMessage(), "edited_output", file="candidate_confusion.csv")
    assert list(hash_files(site / ".evalsite-edited")) == ["1/artifacts/candidate_confusion.csv"]


def test_edited_file_warning_is_printed_beside_progress_display(site):
    append_text(site / "report.md", "Note.\n")
    controller, terminal = pty.openpty()
    output = b""
    with subprocess.Popen(build_command("render", *EXAMPLE_FILES, "--out", site), stderr=terminal):
        os.close(terminal)
        with suppress(OSError), os.fdopen(controller, "rb", 0) as stream:  # Linux raises EIO at the end
            while chunk := stream.read(4096):
                output += chunk
    assert re.search(rb"\[edited_output\] *\r\n", output)
