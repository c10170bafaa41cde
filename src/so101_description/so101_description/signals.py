"""The signals that stop an arm."""

import signal


def stop_signals() -> list[signal.Signals]:
    """SIGINT counts even in a script's `&` job, which starts with it ignored. SIGHUP does not count under nohup."""
    hears_hang_up = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hears_hang_up else [])]
