"""Images against Pillow."""

import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

SOURCE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)).resize(
    (35, 20), Image.Resampling.BICUBIC
)


@pytest.fixture
def probe(build):
    return lambda path: subprocess.run([build / "tests/image_probe", path], capture_output=True)


def assert_shows(done, expected, levels=0):
    size, pixels = done.stdout.split(b"\n", 1)
    assert tuple(map(int, size.split())) == expected.size
    wanted = np.asarray(expected.convert("RGB"), int).flatten()
    assert np.abs(np.frombuffer(pixels, np.uint8) - wanted).max() <= levels


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        *((mode, {"format": "png"}) for mode in ("1", "L", "P", "RGB", "RGBA")),
        *((mode, {"format": "jpeg"}) for mode in ("L", "RGB", "CMYK")),
        ("RGB", {"format": "jpeg", "progressive": True}),
    ],
)
def test_kinds(probe, tmp_path, mode, settings):
    SOURCE.convert(mode).save(tmp_path / "page.png", **settings)
    assert_shows(probe(tmp_path / "page.png"), Image.open(tmp_path / "page.png"), mode == "CMYK")


def test_sixteen_bits_and_transparency(probe, tmp_path):
    grey = SOURCE.convert("L")
    Image.fromarray(np.asarray(grey, np.uint16) * 257).save(tmp_path / "deep.png")
    assert_shows(probe(tmp_path / "deep.png"), grey)
    Image.new("RGBA", (3, 2)).save(tmp_path / "clear.png")
    assert_shows(probe(tmp_path / "clear.png"), Image.new("L", (3, 2), 255))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(probe, tmp_path, orientation):
    tags = Image.Exif()
    tags.endian = "<>"[orientation % 2]
    tags[0x112] = orientation
    SOURCE.save(tmp_path / "page.jpg", exif=tags)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "page.jpg"))
    assert_shows(probe(tmp_path / "page.jpg"), expected)


@pytest.mark.parametrize("name", ["page.png", "page.jpg", "page.gif"])
@pytest.mark.parametrize("share", [0.05, 0.9])
def test_a_damaged_file_is_refused(probe, tmp_path, name, share):
    SOURCE.save(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    done = probe(tmp_path / name)
    assert done.returncode == 2
    assert f"{name}: cannot read the image" in done.stderr.decode()


def test_a_huge_image_is_refused_by_its_header(probe, tmp_path):
    SOURCE.save(tmp_path / "page.png")
    file = bytearray((tmp_path / "page.png").read_bytes())
    file[16:24] = struct.pack(">II", 50000, 50000)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    (tmp_path / "page.png").write_bytes(file)
    assert b"50000 x 50000 pixels; the limit is" in probe(tmp_path / "page.png").stderr
