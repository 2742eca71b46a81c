import pytest
from support.camera_cases import CASES
from support.recording import write

from hise_ros import Reading, open_source


@pytest.mark.parametrize("name", CASES)
def test_in_a_bag(name, tmp_path):
    case = CASES[name]
    facts, placing = case.split_settings()
    source = open_source(write(tmp_path / "bag", case.film.records()), Reading(**facts), placing)
    sent = [n for n in range(case.film.frames) if case.film.color_of(n) is not None]
    case.check({number: entry.sample() for number, entry in zip(sent, source, strict=True)})
