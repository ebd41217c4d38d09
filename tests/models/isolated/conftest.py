import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def only_in_a_namespace():
    if not os.environ.get("HOWSURE_ISOLATED"):
        pytest.skip("test_real_servers.py runs these, with no network")
