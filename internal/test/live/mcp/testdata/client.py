"""Mends a repository through the server, with the official Python client."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        await client.list_tools()  # so that it checks each result against its schema

        async def call(tool: str, **arguments: str) -> dict:
            result = await client.call_tool("sandbox_" + tool, arguments)
            assert not result.is_error, result.content
            reply = result.structured_content
            assert reply == json.loads(result.content[0].text)
            return await call("wait", job=reply["job"]) if reply.get("running") else reply

        box = (await call("create", source="."))["id"]
        print("before:", (await call("test", id=box))["exitCode"])
        await call("edit_file", id=box, path="add.js", oldText="a - b", newText="a + b")
        print("after:", (await call("test", id=box))["exitCode"])
        print((await call("diff", id=box))["patch"], end="")


asyncio.run(main())
