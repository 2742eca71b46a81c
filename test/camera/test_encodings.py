from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bridge import through_cv_bridge
from support.datasets import millimetres
from support.images import color_as, compressed, compressed_depth, depth_as, raw

from hise_ros import InputError
from hise_ros.camera.encodings import (
    COLOR_ENCODINGS,
    DEPTH_ENCODINGS,
    decode_color,
    decode_stored_depth,
)
from hise_ros.camera.units import to_metres

pytestmark = pytest.mark.kernels
LOSSLESS = ["rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "bgr16"]
LOSSY = ["yuv422", "yuv422_yuy2", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"]
LAYOUTS = [{}, {"padding": 3}, {"padding": 4, "big_endian": True}]


def color_of(fields):
    return decode_color(SimpleNamespace(**fields))


def depth_of(fields):
    return to_metres(decode_stored_depth(SimpleNamespace(**fields)))


def test_colour_decodes_as_in_cv_bridge(frame):
    images = [
        color_as(frame.color, name)
        for name in [*LOSSLESS, *LOSSY, "mono8"]
        if name != "yuv422_yuy2"
    ]
    for fields, expected in zip(
        images, through_cv_bridge([(each, "rgb8") for each in images]), strict=True
    ):
        assert np.abs(color_of(fields).astype(int) - expected).max() <= 1, fields["encoding"]


def test_depth_decodes_as_in_cv_bridge(frame):
    images = [
        depth_as(frame.depth, name, 0, big_endian=big)
        for name in ("16UC1", "mono16", "32FC1")
        for big in (False, True)
    ]
    for fields, stored in zip(
        images, through_cv_bridge([(each, "passthrough") for each in images]), strict=True
    ):
        assert np.allclose(
            depth_of(fields), stored / (1 if fields["encoding"] == "32FC1" else 1000)
        )


def test_every_lossless_encoding_gives_the_same_frame(frame):
    colors = [color_as(frame.color, name, **layout) for name in LOSSLESS for layout in LAYOUTS]
    colors.append(compressed(frame.color[..., ::-1], "rgb8; png compressed bgr8"))
    assert all(np.array_equal(color_of(each), frame.color) for each in colors)
    depths = [
        depth_as(frame.depth, name, 0, **layout)
        for name in ("16UC1", "mono16", "32FC1")
        for layout in LAYOUTS
    ]
    depths += [compressed_depth(frame.depth, codec=codec) for codec in ("", "png", "rvl")]
    depths += [compressed(millimetres(frame.depth), "", suffix) for suffix in (".png", ".tiff")]
    assert all(
        np.array_equal(depth_of(each), millimetres(frame.depth) / np.float32(1000))
        for each in depths
    )


@pytest.mark.parametrize("encoding", [*LOSSY, "nv12", "nv21", "nv24"])
def test_lossy_colour_is_close(encoding, frame):
    color = frame.resized(320, 240).color
    assert np.abs(color_of(color_as(color, encoding)).astype(int) - color).mean() < 8


@pytest.mark.parametrize("change", [{"height": 360}, {"step": 480}])
def test_planar_colour_as_other_drivers_describe_it(change, frame):
    fields = color_as(frame.resized(320, 240).color, "nv12")
    assert np.array_equal(color_of(fields | change), color_of(fields))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("encoding", ["rgb16", "rgba16", "mono16", "bayer_rggb16"])
def test_a_sensor_of_fewer_bits_keeps_its_contrast(encoding, bits, frame):
    shallow = color_as(frame.color, encoding.replace("16", "8"))
    pixels = np.frombuffer(shallow["data"], np.uint8).reshape(frame.height, frame.width, -1)
    deep = np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)
    deep[..., 3:] = 65535
    assert np.array_equal(color_of(raw(deep, encoding)), color_of(shallow))


@pytest.mark.parametrize(
    ("encoding", "kind", "white"),
    [("32FC3", "f4", 1), ("64FC3", "f8", 255), ("16UC3", "u2", 4095), ("32SC3", "i4", 255)],
)
def test_opencv_s_generic_colour(encoding, kind, white, frame):
    pixels = frame.color[..., ::-1] * (white / 255)
    pixels = (pixels if white == 1 else pixels.round()).astype(kind)
    assert np.array_equal(color_of(raw(pixels, encoding)), frame.color)


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_compressed_float_depth_is_quantised_inverse_depth(codec, frame):
    assert np.allclose(
        depth_of(compressed_depth(frame.depth, "32FC1", codec)), frame.depth, atol=0.004
    )


def test_saturated_depth_is_missing():
    assert depth_of(raw(np.array([[65535, 1500]], np.uint16), "16UC1")).tolist() == [[0, 1.5]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"123"}, "truncated"),
        ({"width": 0}, "empty"),
        ({"step": 5}, "step is 5"),
        ({"encoding": "hsv"}, "unknown .* encoding 'hsv'"),
        ({"width": 50_000}, "too large"),
        ({"format": "jpeg", "data": b"no picture"}, "damaged"),
    ],
)
def test_bad_images_name_the_cause(change, cause, frame):
    with pytest.raises(InputError, match=cause):
        color_of(color_as(frame.color, "rgb8") | change)
    with pytest.raises(InputError, match=cause):
        depth_of(depth_as(frame.depth, "16UC1") | change)


@settings(max_examples=300)
@given(
    st.sampled_from([*COLOR_ENCODINGS, *DEPTH_ENCODINGS, "nv12", "nv24"]),
    st.integers(0, 5),
    st.integers(0, 5),
    st.integers(0, 45),
    st.booleans(),
)
def test_any_raw_image_decodes_or_is_refused(encoding, width, height, step, big):
    fields = {
        "encoding": encoding,
        "width": width,
        "height": height,
        "step": step,
        "is_bigendian": big,
        "data": bytes(range(130)),
    }
    for decode in (color_of, depth_of):
        try:
            assert decode(fields).shape[:2] == (height, width)
        except InputError as error:
            assert str(error)


@settings(max_examples=200)
@given(st.sampled_from(["png", "rvl"]), st.integers(0, 120), st.binary(max_size=6), st.booleans())
def test_damaged_compressed_depth_decodes_or_is_refused(codec, place, noise, cut):
    fields = compressed_depth(
        np.random.default_rng(0).integers(0, 3, (5, 7)).astype(np.float32), codec=codec
    )
    fields["data"] = (
        fields["data"][:place] + noise + (b"" if cut else fields["data"][place + len(noise) :])
    )
    try:
        assert depth_of(fields).dtype == np.float32
    except InputError as error:
        assert str(error)


def test_depth_in_the_wrong_unit_or_too_few_bits_is_refused(frame):
    with pytest.raises(InputError, match="are these millimetres"):
        depth_of(raw(frame.depth * 1000, "32FC1"))
    with pytest.raises(InputError, match="8-bit"):
        depth_of(raw(frame.color[..., 0], "mono8"))
