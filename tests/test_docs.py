"""The README's and the manual's examples run, and their links lead somewhere.

A block fenced as `python` runs on its own, in a folder that has photo.jpg, talk.mp4, labels.jsonl, faces.parquet
and arcface.onnx; every camera is that clip. Code that is only shown is fenced as `py`.
"""

import json
import re
import shlex
from pathlib import Path

import pytest
from rig.media import FACE, portrait, write_clip

import pyfacescan
from pyfacescan.apps.main import COMMANDS, _parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield pytest.param(block[1], id=f"{page.name}:{len(text[: block.start(1)].splitlines())}")


def stand_in_recogniser():
    """An ONNX model with a recogniser's input, whose embedding is the pixels."""

    def field(number, *parts):
        return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)

    def floats(name, *shape):
        sides = (field(1, bytes([8, side]) if side else field(2, b"n")) for side in shape)
        return field(1, name), field(2, field(1, b"\x08\x01", field(2, *sides)))

    node = field(1, field(1, b"x"), field(2, b"y"), field(4, b"Flatten"))
    graph = field(7, node, field(2, b"g"), field(11, *floats(b"x", 1, 3, 112, 112)), field(12, *floats(b"y", 1, 0)))
    return b"\x08\x07" + graph + field(8, b"\x10\x0d")


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    portrait().save("photo.jpg")
    write_clip("talk.mp4", frames=3)
    Path("labels.jsonl").write_text(json.dumps({"image": "photo.jpg", "faces": [FACE]}))
    Path("arcface.onnx").write_bytes(stand_in_recogniser())
    watch = pyfacescan.watch

    def watch_the_clip(*sources, **settings):
        clips = [pyfacescan.sources.Camera("talk.mp4", name=str(number)) for number in range(len(sources) or 1)]
        return watch(*clips, **settings)

    monkeypatch.setattr(pyfacescan, "watch", watch_the_clip)


@pytest.mark.parametrize("code", list(blocks("python")))
def test_an_example_runs(readers_folder, code):
    if "faces.parquet" in code:
        detect = _parse(["detect", "talk.mp4", "--table", "faces.parquet"])
        assert detect.run(detect) == 0
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("script", list(blocks("(?:sh|console)")))
def test_the_commands_have_those_options(script):
    for line in re.findall(r"^(?:\$ )?pyfacescan (.*)", script.replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        assert words[0] in COMMANDS and _parse(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
