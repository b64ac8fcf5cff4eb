"""The server's pages, the overview and a comparison's report, in a real browser."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect
from running import HOSTILE, document, feedrate, write_photos
from team import SIMULATED, Server


@pytest.fixture
def server():
    """One workload on this machine and on two faster ones, with names that look like markup."""
    with Server() as running:
        feedrate(*SIMULATED, "--db", running.url)
        workload = running.ask("/api/studies/1")[1]["workload"] | {"name": HOSTILE}
        for speed in (2, 3):
            running.add_copy(f"u{speed}", f"{HOSTILE}{speed}", speed, workload=workload)
        yield running


@pytest.fixture
def page(browser):
    """Fails the test if a page errs, opens a dialog, or is wider than a phone."""
    trouble = []
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: trouble.append(str(message)))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert trouble == []


def test_a_visitor_gets_from_the_machines_to_a_report(server, page):
    page.goto(server.url)
    expect(page.locator("h1")).to_have_text("3 studies from 3 machines")
    page.get_by_role("link", name="ffffffffffu2").click()
    expect(page.locator("table").first).to_contain_text("workers=")
    page.get_by_role("link", name=HOSTILE, exact=True).first.click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    rows = page.locator("tbody tr")
    assert rows.locator("td:nth-child(4)").all_inner_texts() == ["100%", "67%", "33%"]
    assert rows.first.locator("td").first.inner_text() == f"{HOSTILE}3"
    page.get_by_role("link", name="1", exact=True).click()
    verdict = document("best", "--db", server.url)["verdict"]
    expect(page.locator("h1")).to_have_text(verdict)
    page.get_by_role("link", name="History").click()
    expect(page.locator("tbody tr")).to_have_count(3)
    assert page.locator("img").count() == 0


def test_the_overview_is_a_file_too(server, page):
    feedrate("report", "--overview", "-o", "all.html", "--db", server.url)
    server.kill()
    page.goto(Path("all.html").resolve().as_uri())
    expect(page.locator("h1")).to_have_text("3 studies from 3 machines")
    assert HOSTILE in page.locator("h3").all_inner_texts()
    assert page.locator("a, img").count() == 0


def test_another_page_can_neither_read_nor_write_nor_frame_it(server, browser):
    study = json.dumps(server.ask("/api/studies/1")[1] | {"uid": "new"})
    Path("index.html").write_text(f'<iframe src="{server.url}"></iframe>')
    files = partial(SimpleHTTPRequestHandler, directory=Path.cwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        read = page.evaluate(
            """([url, body]) => Promise.all([
                {},
                {method: "POST", body, mode: "no-cors"},
                {method: "POST", body, headers: {"Content-Type": "application/json"}},
            ].map(how => fetch(url, how).then(answer => answer.text(), () => "")))""",
            [f"{server.url}/api/studies", study],
        )
        assert read == ["", "", ""]
        assert "3 studies" not in page.frames[1].content()
        other.shutdown()
    assert len(document("history", "--db", server.url)) == 3


def test_a_comparison_leads_with_its_verdict(page):
    photos = write_photos(Path(HOSTILE))
    brief = ("--size", 32, "--budget", 1, "--rounds", 2, "--workers", 1, "--prefetch", 2)
    compared = document("compare", photos, *brief, "--libraries", "feedrate", "--report", "c.html")
    page.goto(Path("c.html").resolve().as_uri())
    expect(page.locator("h1")).to_have_text(compared["verdicts"][0])
    expect(page.locator(".workload")).to_contain_text(HOSTILE)
    assert page.locator(".row b").all_inner_texts() == ["feedrate", "Decoding alone"]
    assert page.locator(".whisker").count() == 2
