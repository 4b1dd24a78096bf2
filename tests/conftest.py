import os
import signal
import sys
import zlib

import pytest


def pytest_addoption(parser):
    parser.addoption("--share", type=int, default=1, metavar="N", help="run one test in N, always the same")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The first test of each file is in every share."""
    firsts = {item.path: item for item in reversed(items)}
    share = config.getoption("share")
    kept = {
        item for item in items if item is firsts[item.path] or not zlib.crc32(item.nodeid.encode()) % share
    }
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the developer's own settings, history and engines away from the tests."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CONFIG_HOME=str(home), XDG_STATE_HOME=str(home), LC_ALL="C.UTF-8")
    os.environ.update(XDG_DATA_HOME=str(home), VIRTUAL_ENV=sys.prefix)
    for name in ("NO_COLOR", "PAGER", "NNDB_PAGER", "LESS"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """Under nohup or `&` these are ignored. A child would inherit that, but it inherits no handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
