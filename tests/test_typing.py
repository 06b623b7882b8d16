"""The stubs agree with the extension, and give exact types."""

import subprocess
import sys
from pathlib import Path

import pytest


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_stubs_match_the_extension():
    pytest.importorskip("mypy")
    # The only module with a stub. For the whole package, mypy would first read all of torch.
    python("-m", "mypy.stubtest", "drawlots._core")


def test_inferred_types_are_exact():
    pytest.importorskip("mypy")
    python("-m", "mypy", "--strict", Path(__file__).with_name("typing_cases.py"))


def test_aliases_are_not_loaded_at_run_time():
    python("-c", "import sys, drawlots; assert 'drawlots._types' not in sys.modules")
