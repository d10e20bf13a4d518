"""Runs Dagster's command, and stops it when standard input closes, as it does when the parent ends."""

import os
import runpy
import signal
import threading


def _stop_with_the_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # A shell has background jobs ignore this signal, and Dagster needs it to stop on any other.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    runpy.run_module("dagster", run_name="__main__")
