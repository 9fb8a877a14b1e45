import av
import numpy as np
import pytest
from rig.media import portrait

from pyfacescan.media.frame import Frame
from pyfacescan.media.hdr import HLG, PQ

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def hdr_frame(nits, curve):
    """By the encoding formulas of BT.2100."""
    if curve == PQ:
        power = (nits / 10_000) ** 0.15930
        signal = ((0.83594 + 18.85156 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000).clip(1e-9)[..., None] ** (-1 / 6)
        signal = np.where(
            scene < 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log((12 * scene - 0.28467).clip(1e-6)) + 0.55991
        )
    rgb = av.VideoFrame.from_ndarray((signal.clip(0, 1) * 65535).astype(np.uint16), "rgb48le")
    picture = rgb.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_range="MPEG")
    picture.color_trc, picture.color_primaries, picture.colorspace = curve, 9, 9
    return Frame(picture)


@pytest.mark.parametrize("curve", [PQ, HLG])
def test_hdr_looks_as_the_scene_did(curve):
    scene = np.asarray(portrait(), float)
    frame = hdr_frame((scene / 255) ** 2.4 @ TO_BT2020.T * 203, curve)
    recorded = frame.yuv((320, 240), (320, 240))
    assert recorded.color_trc == recorded.color_primaries == 1
    for shown in (frame.bgr()[..., ::-1], recorded.to_ndarray(format="rgb24")):
        assert np.abs(shown - scene).mean() < 5


@pytest.mark.parametrize("curve", [PQ, HLG])
def test_highlights_are_not_clipped(curve):
    levels = [hdr_frame(np.full((16, 16, 3), nits), curve).bgr().mean() for nits in (203, 400, 1000)]
    assert 220 < levels[0] < levels[1] < levels[2] < 255
