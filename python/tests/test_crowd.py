"""Many boxes and many calls from one interpreter."""
import asyncio
import os
from pathlib import Path

from support import planted

import ca_sandbox
from ca_sandbox._connection import connection


def usage(pid: int) -> tuple[int, int]:
    """Returns a process's own memory in MiB, and how many descriptors it has."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) >> 10, len(os.listdir(f"/proc/{pid}/fd"))


async def test_32_boxes_and_5000_calls() -> None:
    async def work(box: ca_sandbox.AsyncBox, calls: int) -> None:
        for i in range(calls):
            assert (await box.exec(["echo", box.id, str(i)])).stdout == f"{box.id} {i}\n"

    with planted() as folder:
        boxes = await asyncio.gather(*(ca_sandbox.acreate(folder, builder="none") for _ in range(32)))
    seen = []
    for calls in 32, 125:
        await asyncio.gather(*(work(box, calls) for box in boxes))
        seen.append([usage(os.getpid()), usage(connection().process.pid)])
    await asyncio.gather(*(box.destroy() for box in boxes))
    print("MiB and descriptors of the interpreter and the program, after 1,024 and 5,024 calls:", seen)
    for (early_memory, early_files), (memory, files) in zip(*seen, strict=True):
        assert memory <= early_memory + 16 and files <= early_files
