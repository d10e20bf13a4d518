"""The process in which protoc runs. For each line of arguments it prints protoc's exit code."""

import json
import resource
import signal
import sys
from contextlib import suppress

SECONDS = 10
_MEMORY_BYTES = 2 << 30


def main() -> None:
    from grpc_tools import protoc

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends the process, even inside protoc
    for line in sys.stdin:
        signal.alarm(SECONDS)
        code = protoc.main(["protoc", *json.loads(line)])
        signal.alarm(0)
        print(code, flush=True)


if __name__ == "__main__":
    main()
