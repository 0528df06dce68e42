"""Runs a shell script with a network and mounts of its own."""

import subprocess

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]


def sandboxed(script, *arguments, **options):
    """What the script prints. Its only network device is a loopback that is down."""
    if subprocess.run(["sh", "-c", " ".join([*_UNSHARE, "true"])], capture_output=True).returncode:
        pytest.skip("needs Linux, and the right to make namespaces with `unshare`")
    command = [*_UNSHARE, "sh", "-ec", script, "sandbox", *map(str, arguments)]
    return subprocess.check_output(command, text=True, **options)
