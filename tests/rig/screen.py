"""A virtual screen."""

import os
import subprocess
from contextlib import closing, contextmanager

from Xlib.display import Display
from Xlib.protocol.event import ClientMessage


@contextmanager
def virtual_display():
    """Gives the value for DISPLAY."""
    reader, writer = os.pipe()
    arguments = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(arguments, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        try:
            with os.fdopen(reader) as pipe:
                yield f":{pipe.readline().strip()}"
        finally:
            server.terminate()


def close_window(display, window):
    """Ask a window to close, as a window manager does when its close button is pressed."""
    with closing(Display(display)) as connection:
        request = (32, [connection.intern_atom("WM_DELETE_WINDOW"), 0, 0, 0, 0])
        message = ClientMessage(window=window, client_type=connection.intern_atom("WM_PROTOCOLS"), data=request)
        connection.create_resource_object("window", window).send_event(message)
        connection.sync()
