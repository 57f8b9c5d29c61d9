"""SVGs as a browser reads them; Qt's own reader ignores clips."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from batchlens.gui.pictures import picture_of, save_picture
from batchlens.gui.theme import theme
from batchlens_resources import SAMPLES


def numbers(text):
    return np.array(re.findall(r"-?[\d.]+(?:e-?\d+)?", text), float).reshape(-1, 2)


def svg_of(driver, view, path):
    save_picture(driver.open(SAMPLES / "cafe.txt", view), path)
    return ElementTree.parse(path).getroot()


@pytest.mark.parametrize("view", ["batch", "vocabulary", "encoding", "probe"])
def test_no_text_is_clipped_away_or_left_to_a_missing_font(driver, tmp_path, view):
    root = svg_of(driver, view, tmp_path / "view.svg")
    clips = {
        f"url(#{clip.get('id')})": numbers(clip[0].get("d"))
        for clip in root.findall(".//{*}clipPath")
    }
    seen = []
    for clipped in root.findall(".//{*}g[@clip-path]"):
        corners = clips[clipped.get("clip-path")]
        for group in clipped:
            for text in group.findall("{*}text"):
                at = [float(text.get("x")), float(text.get("y")), 1] @ numbers(
                    group.get("transform")
                )
                assert (corners.min(0) - 1 <= at).all(), text.text
                assert (at <= corners.max(0) + 1).all(), text.text
                assert text.get("font-family").endswith(", sans-serif")
                seen.append(text.text)
    assert "<sos>" in seen


def test_cells_are_shapes_because_a_stretched_image_would_blur(driver, tmp_path):
    root = svg_of(driver, "batch", tmp_path / "view.svg")
    assert all(float(image.get("width")) < 200 for image in root.findall(".//{*}image"))


def test_the_view_takes_the_room_of_its_controls_and_gives_it_back(driver):
    view = driver.open(SAMPLES / "cafe.txt", "batch")
    before, picture = view.grid.geometry(), picture_of(view).toImage()
    assert picture.pixelColor(before.right() - 5, before.top() - 15).name() == theme().canvas
    assert view.grid.geometry() == before
