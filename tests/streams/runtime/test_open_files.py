import subprocess
import sys

PROGRAM = """
import resource, sys
from geosim.streams.runtime import open_files
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, int(sys.argv[1])))
open_files.raise_limit()
open_files.require_enough_for(256)
"""


def with_hard_limit(limit):
    return subprocess.run([sys.executable, "-c", PROGRAM, str(limit)], capture_output=True, text=True)


def test_the_soft_limit_is_raised_and_a_low_hard_limit_is_named():
    assert with_hard_limit(4096).returncode == 0
    assert "256 shards need over 2,176 open files, and this process may have 1,024" in with_hard_limit(1024).stderr
