"""The system's Chromium, installed if it is missing. GEOSIM_TEST_BROWSER names another."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

NAMES = ("chromium", "chromium-browser", "google-chrome")
APPLICATIONS = [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")]
INSTALLERS = {
    "apt-get": [["apt-get", "-qq", "update"], ["apt-get", "-qq", "install", "-y", "chromium"]],
    "dnf": [["dnf", "-q", "install", "-y", "chromium"]],
    "brew": [["brew", "install", "--cask", "google-chrome"]],
}


def chromium() -> Path:
    if not (found := _find()) and (manager := next(filter(shutil.which, INSTALLERS), None)):
        print(
            f"\nThe dashboard's tests need Chromium, which is missing: installing it with {manager}.", file=sys.stderr
        )
        sudo = [] if os.geteuid() == 0 or manager == "brew" else ["sudo"]
        for step in INSTALLERS[manager]:
            subprocess.run([*sudo, *step], stdout=subprocess.DEVNULL, check=False)
        found = _find()
    if not found:
        raise RuntimeError("Install Chromium or Chrome, or name one in GEOSIM_TEST_BROWSER, and try again.")
    return Path(found)


def _find() -> str | None:
    named = [os.environ["GEOSIM_TEST_BROWSER"]] if "GEOSIM_TEST_BROWSER" in os.environ else []
    return next(filter(None, map(shutil.which, [*named, *NAMES, *APPLICATIONS])), None)
