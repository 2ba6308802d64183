import subprocess
import sys
from pathlib import Path

from geosim.streams.model import calls
from tests.naive import key
from tests.served import ADMIN, call

# A body can fit its schema and still name no campaign, so "positive data acceptance" does not apply.
CHECKS = ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]


def test_the_views_keep_to_their_document(guarded, tmp_path):
    document = call(guarded.port, "/api/openapi.json", token=ADMIN).json
    assert {kind.path for kind in calls.CALLS} < document["paths"].keys()
    # With real names among the generated ones, successful answers are checked as well as refusals.
    (tmp_path / "schemathesis.toml").write_text(
        f'[dictionaries.campaigns]\nvalues = ["phones"]\n[dictionaries.keys]\nvalues = ["{key("phone-1")}"]\n'
        "[parameters]\n"
        '"body.campaign" = { dictionary = "campaigns", probability = 0.7 }\n'
        '"path.key" = { dictionary = "keys", probability = 0.7 }\n'
    )
    program = Path(sys.executable).with_name("schemathesis")
    run = [program, "run", f"{guarded.url}/api/openapi.json", "-H", f"Authorization: Bearer {ADMIN}", *CHECKS]
    run += ["--phases", "coverage,fuzzing", "--max-examples", "10", "--seed", "1", "--generation-database", "none"]
    done = subprocess.run([*run, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
