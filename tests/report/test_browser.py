import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1100,900"
)
PROBE = """<script>addEventListener("load", () => {
    const texts = selector => [...document.querySelectorAll(selector)].map(each => each.textContent);
    const root = document.documentElement;
    root.dataset.seen = JSON.stringify({
        title: document.title, headings: texts("h1, h2"), removed: texts(".removals tbody th"),
        injected: texts("#injected, b, script").length - 1,
        widths: [...document.images].map(image => image.naturalWidth),
        overflow: root.scrollWidth - root.clientWidth,
        rule: getComputedStyle(document.querySelector("h2")).borderBottomStyle,
    });
})</script>"""


def look_at(page, folder):
    """Open the page alone in an empty folder, with a script that reports what the browser made of it."""
    folder.mkdir()
    (folder / "page.html").write_text(page.replace("<head>", "<head><meta charset=utf-8>" + PROBE), "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    shown = subprocess.run([*command, (folder / "page.html").as_uri()], capture_output=True, timeout=120)
    found = re.search(r'data-seen="([^"]*)"', shown.stdout.decode())
    assert found, shown.stderr.decode()
    return json.loads(html.unescape(found[1]))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_names_stay_text_and_every_figure_shows(lab, odd, tmp_path):
    page = lab.report([odd.fit], tmp_path / "report").read_text(encoding="utf-8")
    seen = look_at(page, tmp_path / "alone")
    assert seen["title"] == f"{odd.dataset}: lotfit report"
    assert seen["headings"] == [odd.dataset, "Overview", f"Data 1: {odd.dataset}", f"1. {odd.fit.name}"]
    assert seen["removed"] == ["i", "j", "k", odd.participant]
    assert seen["injected"] == 0
    assert len(seen["widths"]) == 5 and min(seen["widths"]) > 600
    assert (seen["overflow"], seen["rule"]) == (0, "solid")
