"""Tasks that go wrong, in a module that batch workers can import."""

import os
import signal


def raises(_partition):
    raise ZeroDivisionError("always")


def dies(_partition):
    os.kill(os.getpid(), signal.SIGKILL)
