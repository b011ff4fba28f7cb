"""The viewer by mouse, keyboard and touch, in the page of `ip.explore`."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import interplex as ip


@pytest.fixture(scope="module")
def fits(square):
    return ip.fit(square, "degree")


@pytest.fixture(scope="module")
def address(square, fits, tmp_path_factory):
    return ip.explore(square, fits).save(tmp_path_factory.mktemp("viewer") / "v.html").as_uri()


def test_by_mouse(visit, address, fits, markup):
    tab = visit(address)
    tab.mouse.move(*tab.spot(60, 60))
    p = fits[markup].probability([markup], ["c"])[0]
    assert tab.wait_for_selector(".tip").text_content().endswith(f"c, weight 5, p {p:.3g}")
    tab.mouse.click(*tab.spot(100, 100))
    assert tab.inner_text(".details h3") == "c Patna node, 4 links"
    assert tab.column(".details", 3) == ["1000", "20", "5", ""]
    tab.locator(".details").get_by_role("button", name="weight").click()
    assert tab.column(".details", 3) == ["5", "20", "1000", ""]
    assert tab.title() == "Interplex viewer" and markup in tab.column(".details", 1)

    x, y = tab.spot(20, 70)
    before = tab.camera()
    tab.mouse.move(x, y)
    tab.mouse.down()
    tab.mouse.move(x - 40, y + 30, steps=2)
    tab.mouse.up()
    assert tab.camera()["left"] == pytest.approx(before["left"] - 40, abs=0.01)
    tab.mouse.wheel(0, -2000)
    tab.wait_for_function("zoom => viewer.camera.zoom > 10 * zoom", arg=before["zoom"])
    assert tab.evaluate("() => viewer.camera.sees({x: 100, y: -100})")


def test_by_keyboard(visit, address):
    tab = visit(address)
    tab.rest()
    tab.keyboard.press("Tab")
    tab.keyboard.type("patna")
    offered = tab.locator("#matches li span").all_text_contents()
    assert [text.split()[-1] for text in offered] == ["Patna", "Junction", "Bhawanipatna"]
    for key in ("ArrowDown", "Enter", "Tab"):
        tab.keyboard.press(key)
    assert tab.inner_text(".details h3").startswith("b Patna Junction")
    before, place = tab.camera(), tab.spot(100, 0)
    tab.keyboard.press("+")
    assert tab.camera()["zoom"] > before["zoom"] and tab.spot(100, 0) == pytest.approx(place)
    tab.keyboard.press("ArrowRight")
    assert tab.spot(100, 0)[0] == pytest.approx(place[0] - 60)
    for key in ("Escape", "0", "Enter"):
        tab.keyboard.press(key)
    assert tab.inner_text(".details h3").startswith("e Łódź")
    tab.locator(".details").get_by_role("button", name="d =1+1").first.press("Enter")
    assert tab.evaluate("() => document.activeElement.textContent").startswith("d =1+1")


def test_by_touch_at_390_pixels(visit, address):
    tab = visit(address, phone=True)
    tab.touchscreen.tap(*tab.spot(100, 100))
    tab.touchscreen.tap(*tab.spot(50, 100))
    assert "c – d, weight 20" in tab.text_content(".tip")
    tab.touchscreen.tap(*tab.spot(75, 40))
    assert tab.inner_text(".details h3").startswith("c Patna")
    assert tab.evaluate("() => document.documentElement.scrollWidth") == 390

    (x, y), zoom = tab.spot(50, 50), tab.camera()["zoom"]
    fingers = tab.context.new_cdp_session(tab.page)
    for kind, reach in (("Start", 30), ("Move", 45), ("Move", 60), ("End", 0)):
        points = [{"x": x + side * reach, "y": y} for side in (-1, 1) if reach]
        fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    tab.rest()
    assert tab.camera()["zoom"] == pytest.approx(2 * zoom, rel=0.01)
    assert tab.evaluate("() => viewer.camera.sees({x: 100, y: -100})")
    assert tab.is_visible(".details")


def test_looks_and_layers(visit, address):
    tab = visit(address)
    seen, other = [tab.picture()], tab.locator(".layers i").last
    colour = other.get_attribute("style")
    tab.locator(".layers input").first.uncheck()
    assert tab.status() == "4 nodes and 2 links in 1 of 2 layers."
    assert other.get_attribute("style") == colour and tab.picture() not in seen
    tab.press_button("All")
    assert tab.picture() in seen
    looks = {"Node colour": ":side", "Node size": ":theta_other", "Link colour": ":p"}
    for look, value in looks.items():
        tab.get_by_label(look, exact=True).select_option(value)
        assert f"{look}: {value[1:]}" in tab.inner_text(".legend")
        assert tab.picture() not in seen
        seen.append(tab.picture())
    # The unweighted layer has no heaviest links, and so stays whole.
    tab.fill(".share input", "-1")
    assert tab.status() == "5 nodes and 3 links in 2 of 2 layers. Links not drawn: 5 lighter."


def test_a_map_has_land_a_scale_and_the_better_linked_of_two_namesakes(visit, tmp_path):
    nodes = pd.DataFrame(
        [
            ("BOM", "station", 25.8, 73.4),
            ("BOM", "airport", 19.1, 72.9),
            ("DEL", "airport", 28.6, 77.1),
        ],
        columns=["id", "kind", "lat", "lon"],
    )
    links = pd.DataFrame(
        [
            ("access", "BOM", "BOM", "station", "airport"),
            ("air", "BOM", "DEL", "airport", "airport"),
        ],
        columns=["layer", "source", "target", "source_kind", "target_kind"],
    )
    tab = visit(ip.explore(ip.Network.from_frames(links, nodes)).save(tmp_path / "v.html").as_uri())
    tab.rest()
    camera, image = tab.camera(), Image.open(io.BytesIO(tab.locator("canvas").screenshot()))
    # Either side of India's west coast, at 20°N.
    places = camera["zoom"] * np.array([[70, -20.4], [78, -20.4]]) + [camera["left"], camera["top"]]
    sea, land = (image.getpixel(tuple(place))[:3] for place in places.astype(int).tolist())
    assert land == (255, 255, 255) != sea
    km_per_pixel = 111.2 * 0.914 / tab.camera()["zoom"]
    km = float(tab.inner_text(".bar").removesuffix(" km"))
    assert tab.locator(".bar").bounding_box()["width"] == pytest.approx(km / km_per_pixel, rel=0.02)
    tab.fill(".search input", "bom")
    kinds = tab.locator("#matches small").all_text_contents()
    assert kinds == ["airport, 2 links", "station, 1 link"]


def test_a_notebook_shows_it_in_a_frame(visit, square, tmp_path):
    cell = ip.explore(square, node_colour="side")._repr_html_()
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{cell}', "utf-8")
    frame = visit((tmp_path / "cell.html").as_uri()).frame_locator("iframe")
    assert "Node colour: side" in frame.locator(".legend").inner_text()
    with pytest.raises(ip.NotFoundError, match="Did you mean 'side'"):
        ip.explore(square, node_colour="sides")


def test_rounding_shows_no_false_digits(visit, tmp_path):
    weights = {"b": 1234.4, "c": 12345678.4, "d": 1234567890123456}
    links = pd.DataFrame({"source": "a", "target": list(weights), "weight": weights.values()})
    nodes = pd.DataFrame({"id": list("abcd"), "x": [0, 100, 0, 100], "y": [0, 0, 100, 100]})
    net = ip.Network.from_frames(links, nodes.assign(year=[2001, 2002, 2003, 2006]))
    tab = visit(ip.explore(net, node_colour="year").save(tmp_path / "v.html").as_uri())
    tab.mouse.move(*tab.spot(50, 0))
    tip, ticks = tab.wait_for_selector(".tip").text_content(), tab.locator(".ticks span")
    tab.find("a")
    assert (tip.split()[-1], ticks.all_text_contents(), tab.column(".details", 3)) == (
        "1234",
        ["2001", "2004", "2006"],
        ["1,234,567,890,123,456", "12,345,678", "1234"],
    )


def test_signs_that_are_words_get_a_colour_each(visit, tmp_path):
    links = pd.DataFrame({"source": "a", "target": ["b", "c"], "sign": ["activates", "inhibits"]})
    viewer = ip.explore(ip.Network.from_frames(links), link_colour="sign")
    tab = visit(viewer.save(tmp_path / "v.html").as_uri())
    key = tab.locator(".key", has_text="Link colour: sign")
    assert key.locator("span").all_text_contents() == ["activates", "inhibits"]


def test_a_moved_view_stays_when_the_window_changes(visit, address):
    tab = visit(address)
    tab.rest()
    tab.locator("canvas").press("ArrowUp")
    before = tab.camera()
    tab.set_viewport_size({"width": 1000, "height": 800})
    tab.wait_for_function("width => viewer.camera.width < width", arg=before["width"])
    assert tab.camera()["top"] == before["top"]
