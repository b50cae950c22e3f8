import os
from pathlib import Path

import pytest

SHORT = """
import sys
sys.path.insert(0, sys.argv[1])
from interruptions import check_all
assert check_all(sys.argv[2:], moments=2, stride=11, reruns=3)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")
def test_a_stopped_command_leaves_its_old_output_or_its_whole_new_one(new_process):
    """benchmarks/interruptions.py does this at many more moments, for every command."""
    said = new_process("-c", SHORT, Path(__file__).parents[1] / "benchmarks", "prepare", "train")
    assert said.count(" old") == 2
