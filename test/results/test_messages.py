import numpy as np
import pytest

from hise_ros.camera.message_types import DETECTIONS, TYPES
from hise_ros.results import messages
from hise_ros.results.serialising import Header


@pytest.mark.parametrize("count", [0, 1, 3])
def test_copied_detections_read_back_under_every_padding(count):
    rng = np.random.default_rng(0)
    boxes, scores = np.sort(rng.random((count, 4))), rng.random(count)
    for length in range(9):
        sent = messages.detections(Header(5, "f" * length), boxes, scores, "c" * (length // 2))
        read = TYPES.deserialize_cdr(sent, DETECTIONS).detections
        for each, box, score in zip(read, boxes, scores, strict=True):
            centre, hypothesis = each.bbox.center.position, each.results[0].hypothesis
            assert (hypothesis.score, hypothesis.class_id) == (score, "c" * (length // 2))
            assert (centre.x, centre.y) == tuple((box[:2] + box[2:]) / 2)
            assert (each.bbox.size_x, each.bbox.size_y) == tuple(box[2:] - box[:2])
