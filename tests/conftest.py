import contextlib
import functools
import json
import os
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import bddabs
from bddabs.cli import main

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """One for all workers, whose own folders lie side by side."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    os.environ.setdefault("BDDABS_CACHE", str(folder / "kernels"))


@pytest.fixture(params=["oxidd", "dd"])
def engine(request):
    return request.param


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the test's own working directory."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="problem.spec"):
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return Path(name)

    return write


@pytest.fixture
def solve(write):
    return lambda text, **options: bddabs.synthesize(write(text), **options)


@pytest.fixture
def cli(capfd, write):
    """Run a command; give its status, output and errors, with wrapped lines joined."""

    def cli(*words):
        status = main([str(word) for word in words])
        out, err = capfd.readouterr()
        return status, json.loads(out) if "--json" in words else " ".join(out.split()), err

    return cli


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a Dask scheduler with two workers, which cannot see the test's files."""
    from distributed import LocalCluster

    with contextlib.chdir(tmp_path_factory.mktemp("cluster")):
        started = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
    with started:
        yield started.scheduler_address


@pytest.fixture(scope="session")
def solved():
    """The result for a spec in `specs/`, computed once."""

    @functools.cache
    def solved(name):
        spec = ROOT / f"specs/{name}.spec"
        if "spec machine" in spec.read_text():
            return bddabs.learn(spec, steps=10**6)
        return bddabs.synthesize(spec)

    return solved


@pytest.fixture(scope="session")
def vessel(solved):
    return solved("vessel")
