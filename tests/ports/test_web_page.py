"""examples/web_digits, built as docs/platforms.md shows, and drawn on in Chromium."""

import functools
import http.server
import math
import os
import re
import shutil
import threading

import pytest
from conftest import RELEASE, ROOT, run, tidy
from playwright.sync_api import expect, sync_playwright

SITE = ROOT / "build/web/site"


def arc(x, y, width, height, start, end):
    angles = [math.radians(start + (end - start) * i / 16) for i in range(17)]
    return [(x + width * math.cos(angle), y + height * math.sin(angle)) for angle in angles]


# Strokes in a square of side 1, with y downwards.
DIGITS = {
    0: [arc(0.5, 0.5, 0.3, 0.5, 0, 360)],
    1: [[(0.5, 0), (0.5, 1)]],
    2: [[*arc(0.5, 0.25, 0.3, 0.25, 180, 390), (0.2, 1), (0.85, 1)]],
    3: [arc(0.45, 0.25, 0.3, 0.25, 200, 450) + arc(0.45, 0.75, 0.35, 0.25, 270, 520)],
    4: [[(0.45, 0), (0.15, 0.65), (0.9, 0.65)], [(0.7, 0.3), (0.6, 1)]],
    5: [[(0.8, 0), (0.25, 0), *arc(0.45, 0.7, 0.32, 0.3, 225, 500)]],
    6: [[(0.6, 0), (0.3, 0.35), *arc(0.5, 0.75, 0.28, 0.25, 180, -180)]],
    7: [[(0.2, 0), (0.8, 0), (0.4, 1)], [(0.3, 0.5), (0.85, 0.5)]],
    8: [arc(0.5, 0.24, 0.25, 0.24, 90, 450), arc(0.5, 0.74, 0.28, 0.26, 270, 630)],
    9: [[*arc(0.5, 0.25, 0.28, 0.25, 0, 360), (0.8, 0.7), (0.65, 1), (0.3, 1)]],
}


@pytest.fixture(scope="module")
def site():
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/platforms.md").read_text(), re.DOTALL)
    (build,) = [block for block in commands if "web_digits" in block]
    path = f"{RELEASE / 'bin'}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}
    run("bash", "-ec", build, cwd=ROOT, env=environment)
    return SITE


@pytest.fixture(scope="module")
def page(site):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            faults = []
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(f"http://127.0.0.1:{server.server_port}")
            yield page
            assert faults == []
        server.shutdown()


def test_damaged_weights_are_reported(page, site):
    other = page.context.browser.new_page()
    damaged = (site / "Digits.weights").read_bytes()[:-1] + b"x"
    other.route("**/Digits.weights", lambda route: route.fulfill(body=damaged))
    other.goto(page.url)
    expect(other.locator("output")).to_have_text("The model did not load.")


def test_the_source_is_tidy(site):
    generated = site.parent / "generated/digits_model"
    tidy(
        ROOT / "examples/web_digits/classify.cpp", f"-isystem{generated}", "-DTENON_LINKED_ISAS=64"
    )


def test_the_module_is_small(site):
    assert (site / "digits.wasm").stat().st_size < 150_000


@pytest.mark.parametrize(("margin", "size"), [(30, 220), (150, 90)], ids=["large", "in a corner"])
@pytest.mark.parametrize("digit", DIGITS)
def test_a_drawn_digit_is_read(page, digit, margin, size):
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("output")).to_have_text("Ready.")
    paper = page.locator("canvas").bounding_box()
    for stroke in DIGITS[digit]:
        points = [
            (paper["x"] + margin + x * size, paper["y"] + margin + y * size) for x, y in stroke
        ]
        page.mouse.move(*points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*point)
        page.mouse.up()
    expect(page.locator("output")).to_have_text(f"It reads {digit}.")
    chances = page.locator("meter").evaluate_all("meters => meters.map(meter => meter.value)")
    assert sum(chances) == pytest.approx(1, abs=1e-5)
