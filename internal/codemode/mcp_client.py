"""Calls the MCP tools that the host offers to this command."""

import asyncio
import json
import os
from typing import Any

__all__ = ["call_tool"]

_CLIENT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "mcp-client")


async def call_tool(server: str, tool: str, body: object) -> Any:
    """Returns the tool's value. A refusal or a tool's error raises RuntimeError."""
    arguments = json.dumps(body).encode()
    pipe = asyncio.subprocess.PIPE
    try:
        client = await asyncio.create_subprocess_exec(
            "/bin/sh", _CLIENT, "call-tool", server, tool, "-", stdin=pipe, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise RuntimeError("mcp-client: %s" % error) from error
    try:
        value, message = await client.communicate(arguments)
    except asyncio.CancelledError:
        if client.returncode is None:
            client.terminate()  # it tells the host, which cancels the call
            await client.wait()
        raise
    if client.returncode != 0:
        raise RuntimeError(message.decode(errors="replace").strip())
    return json.loads(value)
