"""The page in headless Chromium, served by the real command."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from astropy.table import Table

import galindex
from galindex.store.writer import writing
from tests.hunting.samples import ids_of, names, vector_index

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=30_000)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def serving(index):
    command = [sys.executable, "-m", "galindex", "serve", "--port", "0", "--index", str(index.folder)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", server.stderr.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium is on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def url(browser, survey):
    with serving(survey) as address:
        yield address.partition("?")[0]


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def expect_cards(page, galaxies):
    expect(page.locator(".card b")).to_have_text(ids_of(galaxies))


def test_click_refine_download_and_go_back(page, url, survey, tmp_path):
    page.goto(url)
    expect_cards(page, survey.browse().galaxies)
    page.get_by_role("button", name="Show more").click()
    page.locator("[data-id=sim0001] a").click()
    first = survey.search(id="sim0001")
    expect_cards(page, first.neighbours)
    expect(page.locator(".verdict")).to_contain_text(first.type)
    page.wait_for_function("() => document.querySelector('.card img').naturalWidth > 0")
    good, bad = ids_of(first.neighbours[:2])
    page.get_by_label(f"More like {good}").click()
    page.get_by_label(f"Less like {bad}").click()
    page.get_by_role("button", name="Refine").click()
    refined = survey.search(id="sim0001", like=good, unlike=bad)
    expect_cards(page, refined.neighbours)
    page.reload()
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_text("CSV", exact=True).click()
    download.value.save_as(tmp_path / "found.csv")
    assert list(Table.read(tmp_path / "found.csv")["id"]) == ids_of(refined.neighbours)
    page.go_back()
    expect_cards(page, first.neighbours)


def test_the_keyboard_searches_marks_and_filters(page, url, survey):
    page.goto(url)
    galaxy = survey.galaxy("sim0002")
    page.keyboard.press("/")
    page.keyboard.type(f"{galaxy.ra} {galaxy.dec}\n")
    neighbours = survey.search(id="sim0002").neighbours
    expect_cards(page, neighbours)
    page.locator(".card a").first.focus()
    for key in ("ArrowRight", "i"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text(neighbours[1].id)
    for key in ("Escape", "+", "r"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Refined by your marks")
    page.fill("#where", "redshift < 0.03")
    page.keyboard.press("Enter")
    expect_cards(page, survey.search(id="sim0002", like=neighbours[1], where="redshift < 0.03").neighbours)


def test_chosen_and_dropped_files(page, url, survey, images):
    page.goto(url)
    page.set_input_files("#file", images / "sim0003.jpg")
    expect_cards(page, survey.search(images / "sim0003.jpg").neighbours)
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["not a picture"], "notes.jpg"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg")


def test_empty_loading_and_error_states(page, url):
    page.goto(f"{url}?where=redshift>5")
    expect(page.locator("main")).to_contain_text("No galaxy passes")
    page.goto(f"{url}?id=nowhere")
    expect(page.get_by_role("alert")).to_contain_text("'nowhere'")
    held = []
    page.route("**/api/map*", lambda route: held.append(route))
    page.get_by_role("link", name="Map").click()
    expect(page.locator(".loading")).to_contain_text("Laying out the map")
    while not held:
        page.wait_for_timeout(20)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_the_map_leads_to_a_search(page, url):
    page.goto(f"{url}?view=map")
    page.locator("canvas").focus()
    for key in "+++":
        page.keyboard.press(key)
    central = page.locator(".tip b").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("aside h2")).to_have_text(central)
    page.goto(f"{url}?view=map&where=id=='sim0005'")
    page.locator("canvas").click()
    expect(page.locator("aside h2")).to_have_text("sim0005")


def test_outliers(page, url, survey):
    page.goto(f"{url}?view=outliers")
    expect_cards(page, survey.outliers(count=48).odd)


def test_every_view_fits_a_narrow_screen(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    for view in (
        "",
        "?id=sim0000",
        "?view=map",
        "?view=outliers",
        "?view=hunts",
        "?view=predict&column=label",
    ):
        page.goto(url + view)
        page.wait_for_selector("h1")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_ids_and_labels_stay_text_in_an_index_with_no_pictures(page, tmp_path):
    ids, label = ["<u>a</u>", "b&k=1#/ ?", "c"], '<u>"x"</u>'
    with serving(vector_index(tmp_path, [0, 1, 3], ids=ids, label=[label, label, ""])) as url:
        page.goto(url)
        page.locator("#classes a", has_text=label).click()
        expect(page.locator(".card b")).to_have_text([ids[1], ids[0]])
        page.locator(".card a").first.click()
        expect(page.locator("aside h2")).to_have_text(ids[1])
        expect(page.locator(".verdict b")).to_have_text(label)
        assert page.locator("u").count() == 0
        expect(page.locator("#choose")).to_be_hidden()


@pytest.fixture
def own(survey, tmp_path):
    """A copy to write to, and its address with the token."""
    index = galindex.open(shutil.copytree(survey.folder, tmp_path / "index"))
    with serving(index) as address:
        yield index, address


def downloaded(page, menu, file):
    page.get_by_text(menu, exact=True).click()
    with page.expect_download() as download:
        page.get_by_text("CSV", exact=True).click()
    download.value.save_as(file)
    return Table.read(file)


def test_a_hunt_from_a_search_to_its_finds(page, own, tmp_path):
    index, address = own
    page.goto(f"{address}&id=sim0001")
    good = index.search(id="sim0001").neighbours[0].id
    page.get_by_label(f"More like {good}").click()
    page.get_by_text("Save as a hunt").click()
    page.keyboard.type("<u>rings</u>\n")
    expect(page.locator(".progress")).to_contain_text("2 found among 2 seen")
    first, second = page.locator(".card b").all_inner_texts()[:2]
    for key in ("+", "ArrowRight", "+", "u"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("[data-mark=like] b")).to_have_text([first])
    elsewhere, removed = page.locator(".card b").all_inner_texts()[-2:]
    index.hunt("<u>rings</u>").mark(elsewhere)
    index.remove(removed)
    page.get_by_text("Reject the unmarked").click()
    expect(page.locator(".progress")).to_contain_text("4 found among 25 seen")
    expect(page.locator(".estimate")).to_contain_text("90% interval")
    assert second in ids_of(index.hunt("<u>rings</u>").rejected())
    assert [*downloaded(page, "Download the finds", tmp_path / "f.csv")["id"]] == [
        "sim0001",
        good,
        first,
        elsewhere,
    ]
    assert "token" not in page.url


def test_labels_by_key_are_kept_through_a_busy_index(page, tmp_path):
    index = vector_index(tmp_path, [*range(15), *range(100, 115)])

    def press(key=None):
        name = page.locator("figcaption").inner_text()
        page.keyboard.press(key or ("2" if name < "g00015" else "1"))
        return name

    with serving(index) as address:
        page.goto(f"{address}&view=label")
        page.get_by_label("New classes").fill("low")
        page.keyboard.press("Enter")
        page.get_by_label("New classes").fill("high")
        page.keyboard.press("Enter")
        expect(page.locator("aside .warning")).to_have_text("Keys have moved: low is now 2.")
        skipped, undone = press("s"), press("1")
        page.keyboard.press("u")
        expect(page.locator("figcaption")).to_have_text(undone)
        page.wait_for_function(
            "() => Object.entries(localStorage).some(([k, v]) => /^outbox/.test(k) && v === '[]')"
        )
        with writing(index.folder):
            labelled = {press() for _ in range(6)}
            expect(page.locator("#unsaved")).to_contain_text("nother build")
            page.reload()
        expect(page.locator("aside h3")).to_have_text("6 labelled")
        types = downloaded(page, "Download types", tmp_path / "t.csv")
        expect(page.locator("#changed")).to_be_hidden()
        score = {"labelled": 30, "checked": 5, "accuracy": 0.8, "low": 0.38, "high": 0.96}
        page.route("**/api/labels/accuracy*", lambda route: route.fulfill(json=score))
        page.reload()
        expect(page.locator(".verdict")).to_have_text("4 of 5 right (38% to 96%)")
    assert (len(types), skipped in types["query"], labelled & {*types["query"]}) == (24, True, set())
    assert [*types["type"]] == ["low" if name < "g00015" else "high" for name in types["query"]]


def test_a_column_is_predicted_and_the_catalogue_downloaded(page, tmp_path):
    kinds = ["<u>low</u>"] * 14 + [""] * 2 + ["high"] * 14
    clusters = np.random.default_rng(0).normal(size=(30, 8)) + np.repeat([0, 5], 15)[:, None]
    with serving(vector_index(tmp_path, clusters, kind=kinds)) as address:
        page.goto(f"{address}&where=kind == 'high'")
        assert [*downloaded(page, "Download catalogue", tmp_path / "c.csv")["id"]] == names(30)[16:]
        page.goto(f"{address}&view=predict&column=mass")
        expect(page.get_by_role("alert")).to_contain_text("mass")
        page.get_by_label("Stored column").select_option("kind")
        page.get_by_role("button", name="Show more").click()
        expected = ["<u>low</u>"] * 15 + ["high"] * 15
        expect(page.locator("td:nth-child(3)")).to_have_text(expected)
        assert [*downloaded(page, "Download", tmp_path / "p.csv")["kind_predicted"]] == expected


def test_with_no_labels_the_model_colours_the_map_and_details_fit_a_laptop(page, images, tmp_path):
    files = [images / "sim0000.jpg", images / "sim0001.jpg", images / "sim0002.jpg"]
    index = galindex.build(files, index=tmp_path / "index", workers=1)
    page.set_viewport_size({"width": 1366, "height": 700})
    with serving(index) as address:
        page.goto(f"{address}&view=map")
        expect(page.locator(".legend")).to_contain_text("the model's class")
        classes = {galaxy.trait_class or "none" for galaxy in index.browse().galaxies}
        assert {*page.locator(".legend span").all_inner_texts()} == classes
        page.get_by_role("link", name="Gallery").click()
        page.get_by_label("Details of sim0000").click()
        for part in (".controls", ".facts"):
            expect(page.locator(f"dialog {part}")).to_be_in_viewport(ratio=1)


def test_without_the_token_the_page_says_so(page, url):
    page.goto(f"{url}?view=label")
    expect(page.locator("main")).to_contain_text("needs the token")


def test_a_doubtful_label_is_corrected(page, own):
    index, address = own
    doubtful = index.outliers().mislabelled[0]
    page.goto(f"{address}&view=outliers&kind=mislabelled")
    with page.expect_response("**/api/labels*"):
        page.get_by_label(f"Label of {doubtful.id}").select_option(doubtful.suggested)
    assert index.galaxy(doubtful.id).label == doubtful.suggested


def test_marks_and_filters_do_not_undo_each_other(page, url, survey):
    page.goto(f"{url}?id=sim0001")
    good = survey.search(id="sim0001", where="label == 'spiral'").neighbours[0].id
    page.get_by_label(f"More like {good}").click()
    page.fill("#where", "redshift < 0.05")
    page.locator("#classes a", has_text=re.compile("^spiral")).click()
    expect_cards(page, survey.search(id="sim0001", where="redshift < 0.05 and label == 'spiral'").neighbours)
    page.fill("#where", "")
    expect_cards(page, survey.search(id="sim0001", where="label == 'spiral'").neighbours)
    page.get_by_label("Neighbours").select_option("50")
    page.reload()
    expect(page.locator("[data-mark=like] b")).to_have_text([good])
    page.keyboard.press("r")
    expect(page.locator("h1")).to_have_text("Refined by your marks")
    expect(page.locator(".card a").first).to_be_focused()
    other = next(
        one
        for one in survey.search(id="sim0001", like=good, where="label == 'spiral'").neighbours
        if one.example == good
    )
    page.get_by_label(f"Details of {other.id}").click()
    expect(page.locator("dialog figcaption").first).to_contain_text(good)
    expect(page.locator("dialog")).to_contain_text("stored preview")


def test_back_keeps_the_place_and_a_double_click_searches_once(page, url):
    page.goto(url)
    page.get_by_role("button", name="Show more").click()
    page.locator("[data-id=sim0003] a").dblclick(delay=200)
    expect(page.locator("aside h2")).to_have_text("sim0003")
    page.go_back()
    expect(page.locator("[data-id=sim0003]")).to_be_in_viewport()


def test_a_near_miss_has_a_link_and_a_failed_download_a_reason(page, url, survey):
    page.goto(url)
    galaxy = survey.galaxy("sim0002")
    page.fill("#query", f"{galaxy.ra}° {galaxy.dec + 0.004}°")
    page.keyboard.press("Enter")
    page.get_by_text("Search with sim0002").click()
    page.route("**/api/result*", lambda route: route.abort())
    page.get_by_text("Download", exact=True).click()
    page.get_by_text("CSV", exact=True).click()
    expect(page.locator("#failed")).to_contain_text("The download failed")
