import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qual_learner.core.errors import InputError
from qual_learner.perception.encodings import decode_compressed, decode_raw, encode_raw

# Two rows of two pure red pixels. In BT.601 that is Y 81, U 90, V 240.
RED_ROWS = {
    "bgr8": [[0, 0, 255] * 2] * 2,
    "rgb8": [[255, 0, 0] * 2] * 2,
    "bgra8": [[0, 0, 255, 255] * 2] * 2,
    "rgba8": [[255, 0, 0, 255] * 2] * 2,
    "8UC3": [[0, 0, 255] * 2] * 2,
    "yuv422": [[90, 81, 240, 81]] * 2,
    "uyvy": [[90, 81, 240, 81]] * 2,
    "yuv422_yuy2": [[81, 90, 81, 240]] * 2,
    "yuyv": [[81, 90, 81, 240]] * 2,
    "nv21": [[81, 81], [81, 81], [240, 90]],
    "nv12": [[81, 81], [81, 81], [90, 240]],
}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", RED_ROWS)
def test_bytes_written_from_the_standard_decode_to_red(encoding, padding):
    rows = np.pad(np.array(RED_ROWS[encoding], np.uint8), ((0, 0), (0, padding)))
    image = decode_raw(rows.tobytes(), encoding, 2, 2, rows.shape[1])
    assert image.shape == (2, 2, 3)
    assert np.abs(image - np.array([0, 0, 255])).max() <= 2


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_pattern_is_named_by_its_first_two_rows(pattern):
    tile = np.array([{"b": 10, "g": 120, "r": 250}[letter] for letter in pattern], np.uint8)
    mosaic = np.tile(tile.reshape(2, 2), (4, 4))
    image = decode_raw(mosaic.tobytes(), f"bayer_{pattern}8", 8, 8, 8)
    assert image[4, 4].tolist() == [10, 120, 250]


@given(
    st.sampled_from(["bgr8", "rgb8", "mono8", "nv21", "yuv422", "yuv422_yuy2"]),
    st.tuples(*[st.integers(0, 255)] * 3),
)
def test_what_is_encoded_decodes(encoding, colour):
    image = np.full((6, 8, 3), colour, np.uint8)
    rows = encode_raw(image, encoding)
    expected = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if encoding == "mono8" else image
    decoded = decode_raw(rows.tobytes(), encoding, 8, 6, rows.shape[1])
    assert cv2.absdiff(decoded, expected).max() <= 4


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((bytes(8), "32FC1", 2, 1, 8), "32FC1.*Choices: bgr8"),
        ((bytes(11), "rgb8", 2, 2, 6), "11 bytes"),
        ((bytes(12), "rgb8", 2, 2, 4), "step of 4"),
        ((b"", "mono8", 0, 0, 0), "0×0"),
        ((bytes(12), "yuv422", 3, 2, 6), "even"),
    ],
)
def test_a_bad_message_is_named(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        decode_raw(*arguments)


@pytest.mark.parametrize("data", [b"", b"not a picture"])
def test_bad_compressed_data_is_refused(data):
    with pytest.raises(InputError, match="JPEG or PNG"):
        decode_compressed(data)
