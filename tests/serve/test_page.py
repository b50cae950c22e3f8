import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser chromium is not installed")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        playwright.expect.set_options(timeout=30_000)
        yield browser.new_page(viewport={"width": 360, "height": 740})
        browser.close()


def test_the_page_follows_its_wearers_on_a_phone(serve, page, table):
    client, expect, asked, faults = serve(token="secret", adapt=True), playwright.expect, [], []
    client.session.headers["Authorization"] = "Bearer secret"
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto(f"{client.url}/?token=secret")
    expect(page.locator("#address")).to_have_text(f"{client.url}/sensor-logger?token=secret")

    client.send("anna", table[:200])
    client.send(MARKUP + "x" * 70, table)
    anna = page.locator("article", has_text="anna")
    expect(anna.locator(".activity")).to_have_text("walk")
    client.send("anna", table[200:])
    expect(anna.locator(".activity")).to_have_text("sit")
    expect(anna.locator(".timeline span")).to_have_count(2)
    anna.get_by_text("Label the last seconds").click()
    anna.get_by_role("combobox").select_option("5")
    anna.get_by_role("button", name="sit").click()
    expect(anna.locator(".taught")).to_have_text("Learned: those 5 seconds were sit.")
    expect(anna.locator(".learned")).to_contain_text("9 windows of this wearer, and from 5 with your labels")
    expect(page.locator("article h2").last).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360
    assert faults == []
    assert all(url.startswith(client.url) for url in asked)

    client.stop()
    expect(page.locator("#status")).to_have_text("The server does not answer.")
