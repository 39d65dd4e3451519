"""The report, in real headless Chromium."""

import base64
import io
import shutil
from functools import cache
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from qual_learner.report import palette
from qual_learner.report.diagram import FONT_SIZE
from qual_learner.report.html import render_report

LAPTOP, PHONE = 1366, 375
SMALLEST_TEXT = 10  # CSS pixels

report_of = cache(render_report)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open a model's report with every section unfolded; any complaint or request fails."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.set_default_timeout(120_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, trouble.append)
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or trouble.append(r))

    def open_report(model):
        path.write_text(report_of(model), encoding="utf-8")
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        return page

    yield open_report
    page.close()
    assert not trouble


def test_it_is_legible_on_a_laptop_and_a_phone(visit, any_model):
    page = visit(any_model)
    for width in (LAPTOP, PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        zooms = page.evaluate(
            "[...document.images].map(i => i.naturalWidth && i.width / i.naturalWidth)"
        )
        assert all(zoom * FONT_SIZE * 96 / 72 >= SMALLEST_TEXT for zoom in zooms), (width, zooms)
    links = page.evaluate("[...document.links].map(a => !!document.querySelector(a.hash))")
    assert all(links)


def test_it_opens_with_the_findings_and_has_every_part(visit, models):
    model = models["hostile"]
    page = visit(model)
    assert "rises when" in page.locator("main li").first.inner_text()
    assert page.locator("#landmarks img").count() == len(model.rules.landmarks)
    assert page.locator(".rule").count() == len(model.rules.rules)
    for part in ("strata", "tree", "envisionment", "when"):
        assert page.locator(f"#{part} img").count()
    assert "can't be told apart" in page.inner_text("#open")
    assert model.provenance.command in page.inner_text("#settings")


def test_laws_lead_and_their_names_stay_text(visit, models, hostile_names):
    page = visit(models["hostile_laws"])
    assert "beyond a dead band of ±300" in page.locator("main li").first.inner_text()
    assert page.locator("script").count() == 0
    assert all(name in page.inner_text("#laws table") for name in hostile_names)
    assert "298.5 to 301.5" in page.inner_text("#laws table")
    assert "does not move" in page.inner_text("#excluded")


def test_an_empty_model_says_so(visit, models):
    page = visit(models["empty"])
    assert "The model makes no claim" in page.inner_text("#findings")
    assert page.locator("img").count() == 0


def test_names_stay_text(visit, models, hostile_names):
    page = visit(models["hostile"])
    assert page.locator("script").count() == 0
    picture = base64.b64decode(page.get_attribute("#strata img", "src").split(",")[1])
    drawn = {text.text for text in ElementTree.fromstring(picture).iterfind(".//{*}text")}
    for name in hostile_names:
        assert name in page.inner_text("#findings")
        assert name in drawn


@pytest.mark.parametrize("deficiency", ["protanopia", "deuteranopia", "tritanopia"])
def test_colour_blind_readers_can_tell_the_colours_apart(browser, deficiency):
    page = browser.new_page()
    stripe = '<div style="height: 10px; background: {}"></div>'
    page.set_content('<body style="margin: 0">' + "".join(map(stripe.format, palette.CATEGORIES)))
    eyes = page.context.new_cdp_session(page)
    eyes.send("Emulation.setEmulatedVisionDeficiency", {"type": deficiency})
    seen = imread(io.BytesIO(page.screenshot()))[5 : 10 * len(palette.CATEGORIES) : 10, 5, :3]
    page.close()
    assert not np.allclose(seen, [palette.rgb(each) for each in palette.CATEGORIES], atol=0.05)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.12
