import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from running import write_photos


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in ("FEEDRATE_DB", "FEEDRATE_CACHE", "FEEDRATE_TOKEN", "RANK", "SLURM_STEP_NUM_TASKS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    programs = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (program := next(programs, None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def outside_data():
    if "FEEDRATE_TEST_DATA" not in os.environ:
        pytest.skip("FEEDRATE_TEST_DATA is not set")
    return Path(os.environ["FEEDRATE_TEST_DATA"])


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")
