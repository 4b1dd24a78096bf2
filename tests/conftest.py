import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the developer's own settings and history away from the tests."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CONFIG_HOME=str(home), XDG_STATE_HOME=str(home), LC_ALL="C.UTF-8")
    for name in ("NO_COLOR", "PAGER", "NNDB_PAGER", "LESS"):
        os.environ.pop(name, None)
