"""What `import drawlots` loads, and what `help()` shows."""

import doctest
import inspect
import subprocess
import sys

import pytest

import drawlots

NAMES = [name for name in drawlots.__all__ if name != "__version__"]


def documented(name):
    """A public object and its own public members."""
    value = getattr(drawlots, name)
    bases = value.__mro__ if inspect.isclass(value) else ()
    members = {m for base in bases if base.__module__.startswith("drawlots") for m in vars(base)}
    return [value, *(getattr(value, m) for m in sorted(members) if not m.startswith("_"))]


@pytest.mark.parametrize("name", NAMES)
def test_help_has_text_and_a_signature(name):
    for value in documented(name):
        assert value.__doc__, value
        if callable(value):
            inspect.signature(value)


def test_the_examples_in_docstrings():
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    for name in NAMES:
        for value in documented(name):
            runner.run(parser.get_doctest(value.__doc__ or "", vars(drawlots), name, None, 0))
    assert runner.failures == 0 and runner.tries >= 6


def test_the_import_is_light_and_calls_import_nothing():
    # An import at first use could be caught half done by another thread's fork.
    script = """
import sys, numpy
before = set(sys.modules)
import drawlots
loaded = set(sys.modules)
heavy = {"pandas", "polars", "pyarrow", "scipy", "torch", "dask", "decimal"}
assert not (loaded - before) & (heavy | {"numpy.typing", "numpy.random", "numpy.ma"})
drawlots.draw(range(3), 2, population=iter("abc"))
drawlots.alias_choice("ab", numpy.ones(2, "i1"))
drawlots.DynamicSampler([1, 2]).draw(exclude={0})
drawlots.KeyedSampler({"a": 2**70}).draw()
drawlots.AliasMatrix([[1]]).draw([0])
reservoir = drawlots.Reservoir(1)
reservoir.add([1], population=numpy.ones((1, 2)))
reservoir.result()
assert set(sys.modules) == loaded, set(sys.modules) - loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
