// The official MCP client takes `agent-ctx serve` from a miss to an approved route.
// `bash .ci/run mcp` installs the client, checks the types and runs this.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type TestContext, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

interface Compiled {
  compile_id: string;
  snapshot_id: string;
  base: { documents: { doc_id: string; content?: string }[] };
  warnings: string[];
}

interface Proposals {
  proposals: { proposal_id: string; proposal_type: string }[];
}

const MONEY = ".agent/library/money.md";

/** A place with one document, and a way to start servers there. They all end with the test. */
function place(context: TestContext): { root: string; serve(...flags: string[]): Promise<Client> } {
  const binary = process.env.AGENT_CTX_BINARY;
  assert.ok(binary, "AGENT_CTX_BINARY is not set; `bash .ci/run mcp` sets everything up");
  const home = mkdtempSync(join(tmpdir(), "agent-ctx-mcp-"));
  const root = join(home, "place");
  mkdirSync(join(root, ".agent/library"), { recursive: true });
  writeFileSync(join(root, ".agent/manifest.yaml"), "");
  writeFileSync(join(root, MONEY), "---\n# Ours.\npaths: [src/billing/**]\n---\nCount in cents.\n");

  const clients: Client[] = [];
  context.after(async () => {
    await Promise.all(clients.map((client) => client.close()));
    rmSync(home, { recursive: true });
  });
  const serve = async (...flags: string[]) => {
    const client = new Client({ name: "test", version: "1" });
    clients.push(client);
    const env = { HOME: home, AGENT_STATE: join(home, "state") };
    const args = ["serve", root, ...flags];
    await client.connect(new StdioClientTransport({ command: resolve(binary), args, env }));
    return client;
  };
  return { root, serve };
}

async function call<T>(client: Client, name: string, values: Record<string, unknown>): Promise<T> {
  const result = CallToolResultSchema.parse(await client.callTool({ name, arguments: values }));
  const [block] = result.content;
  assert.ok(block?.type === "text" && !result.isError, JSON.stringify(result));
  return JSON.parse(block.text) as T;
}

test("a miss becomes a route once it is approved", async (context) => {
  const { root, serve } = place(context);
  const [agent, admin] = await Promise.all([serve(), serve("--surface", "admin")]);
  const target_files = ["src/refunds/issue.ts"];

  const miss = await call<Compiled>(agent, "compile_context", { target_files });
  assert.deepEqual(miss.base.documents, []);
  assert.match(miss.warnings.join("\n"), /no route covers 1 file/);

  await call(agent, "observe", {
    event_type: "compile_miss",
    related_compile_id: miss.compile_id,
    related_snapshot_id: miss.snapshot_id,
    payload: { target_files, review_comment: "It used floats.", missing_doc: "money" },
  });
  await call(admin, "process_observations", {});
  const { proposals } = await call<Proposals>(admin, "list_proposals", { status: "pending" });
  assert.deepEqual(proposals.map((each) => each.proposal_type), ["add_edge"]);
  const approval = { proposal_id: proposals[0]?.proposal_id };

  await assert.rejects(call(agent, "approve_proposal", approval), /no such tool/);
  const waiting = await call<Compiled>(agent, "compile_context", { target_files });
  assert.equal(waiting.snapshot_id, miss.snapshot_id);

  const approved = await call<{ snapshot_id: string }>(admin, "approve_proposal", approval);
  const hit = await call<Compiled>(agent, "compile_context", { target_files });
  assert.deepEqual(hit.base.documents.map((each) => each.content), ["Count in cents."]);
  assert.equal(hit.snapshot_id, approved.snapshot_id);
  assert.match(readFileSync(join(root, MONEY), "utf8"), /# Ours\.[^]*src\/refunds\/\*\*/);
});

test("the client accepts every tool and the resource", async (context) => {
  const admin = await place(context).serve("--surface", "admin", "--tool-prefix", "aegis_");

  const { tools } = await admin.listTools();
  assert.equal(tools.filter((tool) => tool.name.startsWith("aegis_")).length, 27);
  const [resource] = (await admin.listResources()).resources;
  assert.ok(resource);
  assert.match(JSON.stringify(await admin.readResource({ uri: resource.uri })), /compile_context/);
  await admin.ping();
});
