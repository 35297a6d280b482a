"""Tasks that go wrong, in a module that batch workers can import."""

import os
import signal


def raises():
    raise ZeroDivisionError("always")


def dies():
    os.kill(os.getpid(), signal.SIGKILL)
