import pytest

from tests.helpers.command_line import TINY


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder with a tiny config."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.yaml").write_text(TINY)
    return tmp_path
