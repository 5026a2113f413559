"""What the commands that serve a page share."""

import signal


def stop_as_on_ctrl_c() -> None:
    """Have a server tidy up when it is terminated, or its terminal is closed."""
    for stop in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
