import socket
import subprocess
import sys

from catalog_pipeline_tests.servers.processes import free_port


def test_a_free_port_goes_to_no_other_test_and_can_be_listened_on(pytestconfig):
    ours = {free_port(), free_port()}
    script = f"from {free_port.__module__} import free_port; print(free_port())"
    theirs = int(subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath))
    assert len(ours | {theirs}) == 3
    for port in ours:
        socket.create_server(("127.0.0.1", port)).close()
