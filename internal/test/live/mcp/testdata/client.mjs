// Mends a repository through the server, with the official TypeScript client.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));
await client.listTools(); // so that it checks each result against its schema

async function call(tool, args) {
  const result = await client.callTool({ name: "sandbox_" + tool, arguments: args });
  assert(!result.isError, result.content[0].text);
  const reply = result.structuredContent;
  assert.deepEqual(reply, JSON.parse(result.content[0].text));
  return reply.running ? call("wait", { job: reply.job }) : reply;
}

const { id } = await call("create", { source: "." });
console.log(`before: ${(await call("test", { id })).exitCode}`);
await call("edit_file", { id, path: "add.js", oldText: "a - b", newText: "a + b" });
console.log(`after: ${(await call("test", { id })).exitCode}`);
process.stdout.write((await call("diff", { id })).patch);
await client.close();
