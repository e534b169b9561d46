"""Stands in for a worker's `python -c CODE`: the fork server runs the code, and this waits.

It is started for each worker as `fork_client.py FOLDER SOCKET ... CODE`, so it imports little.
"""

import marshal
import os
import socket
import sys

if __name__ == "__main__":
    folder, name, *_, code = sys.argv[1:]
    os.chdir(folder)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(name)
        socket.send_fds(server, [b"."], [0, 1])
        server.sendall(marshal.dumps((code, dict(os.environ))))
        # Each end of a pipe has to notice when the other has gone.
        os.closerange(0, 2)
        server.recv(1)
