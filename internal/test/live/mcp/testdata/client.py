"""Mends a repository with the official Python client, across a restart of the server."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters


@asynccontextmanager
async def server() -> AsyncIterator[Callable[..., Awaitable[dict]]]:
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))) as client:
        await client.list_tools()  # so that it checks each result against its schema

        async def call(tool: str, **arguments: object) -> dict:
            result = await client.call_tool("sandbox_" + tool, arguments)
            assert not result.is_error, result.content
            reply = result.structured_content
            assert reply == json.loads(result.content[0].text)
            return await call("wait", job=reply["job"]) if reply.get("running") else reply

        yield call


async def main() -> None:
    async with server() as call:
        await call("create", source=".")
        print("before:", (await call("test"))["exitCode"])
        path = (await call("search", pattern="a - b"))["matches"].split(":")[0]
        await call("edit_file", path=path, oldText="a - b", newText="a + b")
    async with server() as call:
        box = (await call("list"))["sandboxes"][0]["id"]
        print("after:", (await call("test", id=box))["exitCode"])
        print((await call("diff", id=box))["patch"], end="")


asyncio.run(main())
