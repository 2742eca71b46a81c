import numpy as np
import pytest

from hise_ros.camera.pairing import Pairer
from hise_ros.camera.shots import COLOR, DEPTH, QUEUE_SIZE, Shot


def paired(images):
    """Each image is its stream, a name, its stamp and its time of arrival, in seconds."""
    pairer, pairs = Pairer(0.2), []
    for stream, name, stamp, arrived in sorted(images, key=lambda image: image[3]):
        pairs += pairer.add(stream, Shot(name, round(stamp * 1e9), round(arrived * 1e9)))
    return pairs + pairer.finish()


@pytest.mark.parametrize("seed", range(20))
def test_colour_takes_the_nearest_depth_whatever_the_rates_losses_and_lag(seed):
    rng = np.random.default_rng(seed)
    stamps = [
        (9 + np.arange(0, 4, 1 / rate) + rng.uniform(0, 0.018, 4 * rate))[
            rng.random(4 * rate) > 0.1
        ]
        for rate in rng.choice([10, 15, 30], 2)
    ]
    lags = rng.uniform(0, 0.15, 2)
    pairs = paired([(s, t, t, t + lags[s]) for s in (COLOR, DEPTH) for t in stamps[s]])
    assert [pair.color.message for pair in pairs] == stamps[COLOR].tolist()
    for pair in pairs:
        least = np.abs(stamps[DEPTH] - pair.color.message).min()
        if least < 0.2:
            # Live, an image within half a period is not kept waiting for one that jitters nearer.
            assert abs(pair.depth.message - pair.color.message) < least + 0.018


def test_depth_never_locks_on_one_frame_late():
    images = [(s, n, 1 + n / 30 + 0.004 * s, n / 30) for n in range(30) for s in (COLOR, DEPTH)]
    pairs = paired([image for image in images if image[:2] not in ((COLOR, 0), (COLOR, 9))])
    assert len(pairs) == 28 and all(pair.color.message == pair.depth.message for pair in pairs)


@pytest.mark.parametrize("depth_late", [-0.01, 0.01, 0.08])
@pytest.mark.parametrize("frames", [3, 40])
def test_a_loop_pairs_within_each_pass(frames, depth_late):
    images = [
        (stream, n, 1 + n % frames / 10, 1 + n / 10 + depth_late * stream)
        for n in range(3 * frames)
        for stream in (COLOR, DEPTH)
    ]
    assert [(pair.color.message, pair.depth.message) for pair in paired(images)] == [
        (n, n) for n in range(3 * frames)
    ]


def test_colour_between_the_images_of_slower_depth_is_surplus():
    images = [(COLOR, n, 1 + n / 30, n / 30) for n in range(60)]
    images += [(DEPTH, n, 1 + n / 30, n / 30 + 0.001) for n in range(0, 61, 3)]
    assert [pair.color.message for pair in paired(images)[9:] if not pair.is_surplus] == list(
        range(9, 60, 3)
    )


def test_no_more_than_a_queue_of_images_is_held():
    pairer = Pairer(0.2)
    settled = sum(len(pairer.add(COLOR, Shot(n, 10**8 * n, 10**8 * n))) for n in range(1, 501))
    assert settled == 500 - QUEUE_SIZE
