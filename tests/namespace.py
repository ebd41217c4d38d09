"""For programs that contact outside addresses by themselves."""

import shutil
import subprocess

import pytest

# A new process namespace too, so that nothing outlives the test.
_ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_ISOLATED += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def in_network_namespace():
    """The start of a command line that runs the rest with nothing but loopback. Skips where that cannot be had."""
    if not shutil.which("unshare") or subprocess.run([*_ISOLATED, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no network namespace can be made here (it takes unshare, ip and the right to use them)")
    return _ISOLATED
