"""Threads and child processes for the stress tests, with a bound on every wait."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings

import pytest

# Seconds until something counts as hung. No passing test comes near it.
PATIENCE = 120


@contextlib.contextmanager
def switch_interval(seconds):
    before = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    try:
        yield
    finally:
        sys.setswitchinterval(before)


def together(*jobs, beside=()):
    """Runs each job once on its own thread, while each of `beside` is called over and over."""
    results, errors = [None] * len(jobs), []
    start, done = threading.Barrier(len(jobs) + len(beside)), threading.Event()

    def once(i, job):
        results[i] = job()

    def repeat(job):
        job()
        while not done.is_set():
            job()

    def run(work, *arguments):
        try:
            start.wait(PATIENCE)
            work(*arguments)
        except BaseException as error:  # noqa: BLE001 - a Rust panic is no Exception
            errors.append(error)

    works = [(once, i, job) for i, job in enumerate(jobs)] + [(repeat, job) for job in beside]
    threads = [threading.Thread(target=run, args=work, daemon=True) for work in works]
    with switch_interval(2e-5):
        for thread in threads:
            thread.start()
        try:
            for i, thread in enumerate(threads):
                if i == len(jobs):
                    done.set()
                thread.join(PATIENCE)
                assert not thread.is_alive(), f"thread {i} hangs"
        finally:
            done.set()
    if errors:
        raise errors[0]
    return results


def in_child(job):
    """The result of `job` in a forked child, so that a crash or a hang fails one test only."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    reader, writer = os.pipe()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        pid = os.fork()
    if pid == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE)
            try:
                outcome = None, job()
            except BaseException:  # noqa: BLE001
                outcome = traceback.format_exc(), None
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code == 0, "the child hung" if code == -signal.SIGALRM else f"the child died: {code}"
    failure, result = pickle.loads(answer)
    assert failure is None, failure
    return result
