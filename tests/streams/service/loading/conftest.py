import pytest


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder
