import numpy as np
import pytest

from hise_ros import InputError
from hise_ros.regions.proposer import RegionProposer, regions_from
from hise_ros.vision.boxes import scale_boxes


def test_regions_come_from_any_length_of_a_proposers_list(proposer, frame):
    proposals = proposer(frame, 1)
    regions, longer = regions_from(proposals, 50), regions_from(proposer(frame, 100), 300)
    assert len(regions) == 50 and regions.mask_scores is None
    assert np.array_equal(regions.membership, longer.membership[:50])
    assert (np.diff(longer.scores) <= 0).all() and 0 <= longer.scores[-1] < longer.scores[0] <= 1
    assert regions.labels is proposals.labels
    for row in range(50):
        y, x = np.nonzero(regions.membership[row][regions.grid_labels])
        box = np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1]])
        box = scale_boxes(box, regions.grid_labels.shape[::-1], regions.size)
        assert regions.boxes[row] == pytest.approx(box[0])


def test_only_a_proposers_result_will_do(frame):
    for wrong in (frame, RegionProposer("paper")(frame, 1)):
        with pytest.raises(InputError, match="result of a Proposer"):
            regions_from(wrong)
