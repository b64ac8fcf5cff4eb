"""The HTML report, in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from running import HOSTILE, QUICK, document, feedrate, write_photos


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """By name, a report's file and its study's document."""
    folder = tmp_path_factory.mktemp("reports")
    photos = write_photos(folder / HOSTILE)
    (photos / "class0" / f"{HOSTILE}.jpg").write_text("")
    node = ("--command", "simulated-node event 3", "--budget", 20, "--pin-memory", "false,true")
    targets = {
        "loader": (photos, *QUICK, "--model", "small", "--job-epochs", 90),
        "node": (*node, "--param", "workers=0..96", "batch_size=8..512", "prefetch=1..16"),
    }
    made = {}
    for name, target in targets.items():
        outputs = (
            "--db",
            folder / "s.db",
            "-o",
            folder / "c.json",
            "--report",
            folder / f"{name}.html",
        )
        made[name] = (folder / f"{name}.html", document("tune", *target, *outputs))
    return made


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page errs or reaches for anything else."""
    trouble, contexts = [], []

    def open_page(file, **options):
        contexts.append(
            browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        )
        page = contexts[-1].new_page()
        page.on(
            "request", lambda request: request.url == file.as_uri() or trouble.append(request.url)
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: trouble.append(str(message)))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def test_the_verdict_comes_first_and_every_chart_is_explained(visit, reports):
    file, study = reports["loader"]
    page = visit(file)
    expect(page.locator("h1")).to_have_text(study["verdict"])
    expect(page.locator(".settings")).to_be_in_viewport()
    titles = set(page.locator("h3").all_inner_texts())
    assert titles >= {
        "Samples a second",
        "Where the time goes",
        "Progress over time",
        "Speed against memory",
        "Speed by workers",
        "Workers and batch size",
        "All trials",
    }
    assert all(
        figure.locator("figcaption").inner_text().endswith(".")
        for figure in page.locator("figure").all()
    )
    expect(page.locator(".row", has_text="ceiling")).to_be_visible()
    assert "nan" not in " ".join(chart.inner_html() for chart in page.locator("svg").all())


def test_names_stay_text(visit, reports):
    page = visit(reports["loader"][0])
    for place in (".workload", ".notes"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    assert HOSTILE in page.title()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_settings_can_be_copied(visit, reports):
    file, study = reports["loader"]
    page = visit(file)
    page.get_by_label("Copy: Shell").click()
    expect(page.get_by_label("Copy: Shell")).to_have_text("Copied")
    flags = page.evaluate("navigator.clipboard.readText()").split()
    assert (
        document(
            "measure", study["workload"]["subject"], *flags, "--epochs", 1, "--skip-bad-files"
        )["config"]
        == study["config"]
    )


def test_trials_sort_by_number_with_failures_last(visit, reports):
    file, study = reports["node"]
    table = visit(file).locator(".sortable")
    column = table.locator("th").all_inner_texts().index("samples/s") + 1
    failures = table.locator(".failure").count()
    assert failures > 0
    for descending in (False, True):
        table.get_by_role("button", name="samples/s").click()
        cells = table.locator(f"td:nth-child({column})").all_inner_texts()
        rates = [float(cell.replace(",", "")) for cell in cells[:-failures]]
        assert (len(cells), rates) == (study["trials"], sorted(rates, reverse=descending))


@pytest.mark.parametrize("name", ["loader", "node"])
def test_it_fits_a_phone_and_prints_whole(visit, reports, name):
    page = visit(reports[name][0], viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 690, "height": 1000})
    page.emulate_media(media="print")
    hidden = "box => [box.scrollWidth - box.clientWidth, box.scrollHeight - box.clientHeight]"
    assert all(box.evaluate(hidden) == [0, 0] for box in page.locator(".scroll").all())


def test_it_follows_the_colour_scheme_but_prints_light(visit, reports):
    page = visit(reports["node"][0])

    def ink(**media):
        page.emulate_media(**media)
        return page.evaluate("Number(getComputedStyle(document.body).color.match(/\\d+/)[0])")

    assert ink(color_scheme="light") < 64 < 192 < ink(color_scheme="dark")
    assert ink(media="print") < 64


def test_a_failed_study_has_a_report_too(visit):
    feedrate("tune", "--command", "exit 7", "--workers", "1..3", "--report", "r.html", status=1)
    page = visit(Path("r.html").resolve())
    expect(page.locator("h1")).to_contain_text("exited with status 7")
    expect(page.locator(".failure")).to_have_count(3)
