import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hise_ros.results.coco import coco_records, proposal_json
from hise_ros.results.run_lengths import decode_lengths, run_lengths

coco_mask = pytest.importorskip("pycocotools.mask", reason="rosdep has no key for pycocotools")


@pytest.mark.kernels
@given(
    st.integers(1, 300), st.integers(1, 40), st.sampled_from([0, 6, 62, 130]), st.integers(0, 99)
)
def test_run_lengths_equal_pycocotools(height, width, count, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 5, (height // 20 + 1, width), np.int32).repeat(20, axis=0)[:height]
    membership = np.vstack([rng.random((count, 5)) < 0.4, np.zeros(5, bool), np.ones(5, bool)])
    expected = [
        coco_mask.encode(np.asfortranarray(row[labels], np.uint8))["counts"].decode()
        for row in membership
    ]
    assert run_lengths(labels, membership) == expected
    for row, counts in zip(membership, expected, strict=True):
        lengths = decode_lengths(counts)
        assert np.array_equal((np.arange(len(lengths)) % 2).repeat(lengths), row[labels].T.ravel())


def test_proposals_as_json_are_their_records_and_their_masks(frame, proposer):
    found, name = proposer(frame, 300), 'a "%.3f" \\ 100%s é'
    masks = run_lengths(found.labels, found.membership)
    records = json.loads(b"[%s]" % proposal_json(name, found))
    expected = coco_records(name, found.boxes, found.scores, masks, found.size)
    assert records == json.loads(json.dumps(expected)) and "\\" in "".join(masks)
    for row in (0, 150, len(found) - 1):
        assert np.array_equal(coco_mask.decode(records[row]["segmentation"]), found.mask(row))
