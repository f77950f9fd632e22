"""What pip is asked to install on each platform. The wheels are those that PyPI has."""

import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PLATFORMS = {  # sys.platform and platform.machine()
    "Linux": ("linux", "x86_64"),
    "Linux on ARM": ("linux", "aarch64"),
    "Intel Mac": ("darwin", "x86_64"),
    "Apple silicon": ("darwin", "arm64"),
    "Windows": ("win32", "AMD64"),
    "Windows on ARM": ("win32", "ARM64"),
}


def applying(lines, platform, python="3.13"):
    system, machine = PLATFORMS[platform]
    environment = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    return [
        requirement
        for requirement in map(Requirement, lines)
        if requirement.marker is None or requirement.marker.evaluate(environment)
    ]


def allowed(name, platform):
    versions = SpecifierSet()
    for requirement in applying(PROJECT["dependencies"], platform):
        if canonicalize_name(requirement.name) == canonicalize_name(name):
            versions &= requirement.specifier
    return versions


def platforms_where(asks, python="3.13"):
    return {
        platform
        for platform in PLATFORMS
        if any(map(asks, applying(PROJECT["dependencies"], platform, python)))
    }


def test_torch_is_asked_for_only_where_it_has_wheels():
    asking = platforms_where(lambda requirement: requirement.name == "torch")
    assert asking == {"Linux", "Linux on ARM", "Apple silicon", "Windows"}


@pytest.mark.parametrize("name", ["tensorboard", "google-crc32c"])
def test_event_files_readers_are_asked_for_only_where_they_have_wheels(name):
    asking = platforms_where(lambda requirement: requirement.name == name)
    assert asking == set(PLATFORMS) - {"Windows on ARM"}


@pytest.mark.parametrize(
    ("python", "with_wheels"),
    [("3.13", {"Linux", "Intel Mac", "Apple silicon", "Windows"}), ("3.14", set())],
)
def test_box2d_is_asked_for_only_where_it_has_wheels(python, with_wheels):
    assert platforms_where(lambda requirement: "box2d" in requirement.extras, python) == with_wheels


def test_no_gymnasium_is_allowed_that_needs_a_compiler_or_draws_other_frames():
    assert not list(allowed("gymnasium", "Linux").filter(["1.1.1", "1.2.3", "1.3.0"]))


def test_no_numba_is_allowed_that_is_newer_than_the_tested_one():
    tested = Version(metadata.version("numba"))
    assert f"{tested.major}.{tested.minor + 1}" not in allowed("numba", "Linux")


def test_an_intel_mac_gets_the_last_numba_with_wheels_for_it():
    assert list(allowed("numba", "Intel Mac").filter(["0.62.1", "0.63.0"])) == ["0.62.1"]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_pinned_versions_are_within_the_allowed_ranges(platform):
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = applying([line for line in lines if not line.startswith("#")], platform)
    outside = [
        pin.name
        for pin in pins
        if next(iter(pin.specifier)).version not in allowed(pin.name, platform)
    ]
    assert outside == []
