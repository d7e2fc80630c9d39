"""The helper as a process of the quadriga command: a line each way on a socket."""

import os
import select
import socket
import threading

from quadriga._helper.session import Session


def end_with_parent(channel: socket.socket) -> None:
    """Even in the middle of a download."""
    watch = select.poll()
    watch.register(channel, select.POLLHUP)
    watch.poll()
    os._exit(0)


def main() -> None:
    os.environ["USE_TORCH"] = "0"  # or datasets would import it, which takes seconds
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=end_with_parent, args=[channel], daemon=True).start()
    session = Session()
    try:
        channel.sendall(b"\n")
        for line in channel.makefile("rb"):
            channel.sendall(session.answer(line.decode()).encode() + b"\n")
    except ConnectionError:
        pass  # the parent is gone, and has said why
    os._exit(0)


if __name__ == "__main__":
    main()
