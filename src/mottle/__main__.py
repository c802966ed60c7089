"""`mottle`, and `python -m mottle`."""

import signal


def run() -> None:
    # Until the command can handle Ctrl-C, it ends the process quietly rather than with a traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from mottle.cli import build, main

    application = build()
    signal.signal(signal.SIGINT, handler)
    main(application)


if __name__ == "__main__":
    run()
