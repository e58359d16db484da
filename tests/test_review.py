"""`facefast review`, in Chromium."""

import hashlib
import http.client
import json
import queue
import shutil
import sys
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from clips import write_clip
from facefast._hiding.masks import Mask
from facefast.cli import main
from support import FACE, HEAD_BOX

pytestmark = pytest.mark.usefixtures("in_folder")

ODD_NAME = "&lt;b&gt; 写真 #1.png" if sys.platform == "win32" else '<img src=x> 写真 #1".png'


@pytest.fixture(scope="module")
def chromium():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    # Its sandbox does not start in a container.
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=1280,800")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def start(monkeypatch):
    """Runs the command, and gives the link that it opens. The test must finish the review."""
    links, codes, threads = queue.Queue(), [], []
    monkeypatch.setattr(webbrowser, "open", links.put)

    def run(*inputs):
        command = ["review", *inputs, "--record", "r.jsonl"]
        threads.append(threading.Thread(target=lambda: codes.append(main(command)), daemon=True))
        threads[0].start()
        return links.get(timeout=60)

    yield run
    threads[0].join(5)
    assert codes == [0]


class Page:
    def __init__(self, browser, link):
        self.browser = browser
        browser.get(link)
        self.settle()

    def settle(self):
        idle = "return document.body.ariaBusy == 'false'"
        WebDriverWait(self.browser, 30, 0.05).until(lambda own: own.execute_script(idle))

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return [own.get_property("textContent") for own in self.all(selector)]

    def click(self, selector):
        self.all(selector)[0].click()
        self.settle()

    def type(self, *keys):
        self.all("body")[0].send_keys(*keys)
        self.settle()

    def drag(self, box, size):
        (picture,) = self.all("#boxes")
        corners = (np.reshape(box, (2, 2)) / size - 0.5) * [*picture.size.values()][::-1]
        start, end = corners.round().astype(int).tolist()
        mouse = ActionChains(self.browser, 0).move_to_element_with_offset(picture, *start)
        mouse.click_and_hold().move_to_element_with_offset(picture, *end).release().perform()
        self.settle()

    def finish(self):
        script = "return performance.getEntriesByType('resource').map(own => own.name)"
        hosts = {urlsplit(name).netloc for name in self.browser.execute_script(script)}
        assert hosts == {urlsplit(self.browser.current_url).netloc}
        assert self.browser.get_log("browser") == []
        self.click("#finish")


def record(files):
    """By name, a size and each frame's faces."""
    with Path("r.jsonl").open("w") as file:
        for name, ((width, height), frames) in files.items():
            head = {"sha256": hashlib.sha256(Path(name).read_bytes()).hexdigest()}
            for i, faces in enumerate(frames):
                when = {"frame": i, "time": i / 25} if len(frames) > 1 else {}
                own = {"file": name, **head, "mask": vars(Mask("fill")), **when, "faces": faces}
                print(json.dumps(own | {"width": width, "height": height}), file=file)


def filled(pixels, box):
    left, top, right, bottom = box
    return bool(np.abs(np.asarray(pixels, int)[top:bottom, left:right] - 128).max() < 12)


def test_photos_are_corrected_with_mouse_and_keyboard(chromium, start, head):
    Path("ph").mkdir()
    row, boxes = np.hstack([head] * 4), (HEAD_BOX + np.outer(range(4), [120, 0, 120, 0])).tolist()
    Image.fromarray(head).save("ph/0.png")
    Image.fromarray(row).save(name := f"ph/{ODD_NAME}")
    faces = [("hide", 0.9), ("hide", 0.2), ("doubt", 0.05)]
    faces = [
        {"box": b, "action": a, "confidence": c} for b, (a, c) in zip(boxes, faces, strict=False)
    ]
    record({"ph/0.png": ((120, 100), [[]]), name: ((480, 100), [faces])})

    page = Page(chromium, start("ph"))
    assert page.texts("#files .row") == [f"{name}1 doubtful, 2 hidden", "ph/0.pngnothing hidden"]
    assert page.texts("#faces .row") == ["Doubtful: not hidden5%", "Hidden20%", "Hidden90%"]
    page.all("#picture")[0].screenshot("shown.png")
    shown = Image.open("shown.png").convert("RGB").resize((480, 100))
    inner = np.add(boxes, [8, 8, -8, -8]).tolist()
    assert [filled(shown, box) for box in inner] == [True, True, False, False]

    page.type("h", Keys.DOWN, "d")
    page.click("rect.hide")
    page.click("#keep")
    page.drag(boxes[3], (480, 100))
    page.drag((5, 5, 25, 25), (480, 100))
    page.type("u", Keys.PAGE_DOWN, "n", Keys.SHIFT, *[Keys.RIGHT] * 2, Keys.NULL, Keys.ENTER)
    page.finish()

    assert main(["blur", "ph", "-o", "out", "--apply", "r.jsonl"]) == 0
    copy = np.asarray(Image.open(f"out/{ODD_NAME}"))
    assert [filled(copy, box) for box in boxes] == [False, False, True, True]
    assert np.array_equal(copy[:, :240], row[:, :240])
    assert filled(Image.open("out/0.png"), (52, 40, 72, 60))


def test_in_a_clip_a_track_is_kept_and_a_box_extended(chromium, start, head):
    frames = [
        np.hstack([head, np.roll(np.pad(head, ((0, 0), (0, 80), (0, 0))), 8 * i, 1)])
        for i in range(10)
    ]
    write_clip("clip.mp4", frames, range(0, 400, 40))
    moving = (HEAD_BOX + np.outer(range(120, 200, 8), [1, 0, 1, 0])).tolist()
    record({"clip.mp4": ((320, 100), [[{"box": HEAD_BOX, "track_id": 4}]] * 10)})

    page = Page(chromium, start("clip.mp4"))
    page.type("k", Keys.RIGHT, Keys.RIGHT)
    page.drag(moving[2], (320, 100))
    page.type(*[Keys.RIGHT] * 6, "e")
    page.drag(moving[8], (320, 100))
    assert page.texts("#faces .row") == [
        "Kept visible100%, frames 0 to 9",
        "Hidden100%, frames 2 to 8",
    ]
    page.finish()

    assert main(["blur", "clip.mp4", "-o", "copy.mp4", "--apply", "r.jsonl"]) == 0
    with av.open("copy.mp4") as file:
        copies = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    inner = np.add(moving, [2, 2, -2, -2]).tolist()
    assert list(map(filled, copies, inner)) == [2 <= i <= 8 for i in range(10)]
    assert all(np.abs(own[FACE].astype(int) - head[FACE]).mean() < 8 for own in copies)


def test_a_long_list_of_faces_is_shown_in_pages(chromium, start, head):
    Image.fromarray(head).save("a.png")
    faces = [{"box": [i / 4, 5, i / 4 + 9, 15], "confidence": i / 500} for i in range(230)]
    record({"a.png": ((120, 100), [faces])})

    page = Page(chromium, start("a.png"))
    assert (len(page.all("#faces .row")), page.texts("#later")) == (100, ["130 after these"])
    page.click("#later")
    page.click("#faces .row:nth-child(2)")
    page.type("k", Keys.UP, Keys.UP, "d")
    assert page.texts("#faces .row")[-1] == "Not a face20%"
    page.drag((30, 40, 80, 90), (120, 100))
    assert page.texts("#faces .row")[30:] == ["Hidden100%"]
    page.type("u")
    assert page.texts("#files small") == ["228 hidden, 1 kept"]
    page.finish()

    saved = json.loads(Path("r.jsonl").read_text())["faces"]
    assert [own["action"] for own in saved[98:]] == ["hide", "drop", "hide", "keep"] + [
        "hide"
    ] * 128


def test_the_server_searches_first_and_answers_one_browser_on_loopback(start, head):
    Image.fromarray(head).save("a.png")
    link = urlsplit(start("a.png"))
    assert link.hostname == "127.0.0.1"

    def ask(path, method="GET", **headers):
        connection = http.client.HTTPConnection(link.netloc, timeout=30)
        connection.request(method, path, "{}" if method == "POST" else None, headers)
        return connection.getresponse()

    assert ask("/").status == ask(link.path, Host="localhost").status == 403
    welcome = ask(link.path)
    root, cookie = welcome.headers["Location"], welcome.headers["Set-Cookie"].split(";")[0]
    picture = "original?item=0&frame=0"
    assert (
        ask(link.path).status
        == ask(root + picture).status
        == ask(f"{root}undo", "POST").status
        == 403
    )
    assert ask(f"/{picture}", Cookie=cookie).status == 403
    assert ask(root + picture, Cookie=cookie, Host="localhost").status == 403
    assert ask(f"{root}../a.png", Cookie=cookie).status == 400
    assert ask(root + picture, Cookie=cookie).headers["Cache-Control"] == "no-store"
    assert "hide" in [own["action"] for own in json.load(ask(f"{root}faces?item=0", Cookie=cookie))]
    assert main(["review", "a.png", "--record", "r.jsonl"]) == 1
    ask(f"{root}finish", "POST", Cookie=cookie)
