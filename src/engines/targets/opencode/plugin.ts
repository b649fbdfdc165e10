import { spawnSync } from "node:child_process";

type Hook = {
  event: string;
  matcher?: string;
  command: string;
  commandWindows?: string;
  timeout?: number;
};
type Call = { tool: string; sessionID: string; callID?: string; args?: unknown };
type Reply = {
  permissionDecision?: string;
  permissionDecisionReason?: string;
  updatedInput?: object;
  additionalContext?: string;
};
type Client = {
  session: { get(options: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> };
};

const hook: Hook = __HOOK__;

// Runs one command hook as other engines do: the event as JSON on stdin, and exit 2 to block.
export default async ({ client, directory }: { client: Client; directory: string }) => {
  const command = (process.platform === "win32" && hook.commandWindows) || hook.command;
  const run = (fields: object) =>
    spawnSync(command, {
      shell: true,
      cwd: directory,
      encoding: "utf8",
      input: JSON.stringify({ hook_event_name: hook.event, cwd: directory, ...fields }),
      env: { ...process.env, CLAUDE_PROJECT_DIR: directory },
      timeout: (hook.timeout ?? 60) * 1000,
      maxBuffer: 1 << 28,
    });
  const onTool = (call: Call, fields: object) =>
    new RegExp(`^(?:${hook.matcher ?? ".*"})$`).test(call.tool)
      ? run({ session_id: call.sessionID, tool_name: call.tool, ...fields })
      : undefined;
  const replyOf = (output: string): Reply | undefined => {
    try {
      return JSON.parse(output).hookSpecificOutput ?? {};
    } catch {
      return undefined;
    }
  };
  // A subagent has a session of its own here, but other engines report no start for it.
  const start = async (id?: string): Promise<string> => {
    const session = id ? await client.session.get({ path: { id } }).catch(() => {}) : undefined;
    if (session?.data?.parentID) return "";
    const { status, stdout } = run({ session_id: id, source: "startup" });
    return status === 0 ? ((replyOf(stdout) ?? { additionalContext: stdout }).additionalContext ?? "") : "";
  };
  const contexts = new Map<string | undefined, Promise<string> | string>();

  switch (hook.event) {
    case "PreToolUse":
      return {
        "tool.execute.before": async (call: Call, output: { args: object }) => {
          const result = onTool(call, { tool_input: output.args });
          if (!result) return;
          const reply = replyOf(result.stdout) ?? {};
          // With no status, the hook could not start or timed out.
          if (result.status === null || result.status === 2 || reply.permissionDecision === "deny") {
            const reason = reply.permissionDecisionReason || result.stderr || result.error?.message;
            throw new Error((reason || "A hook blocked this call.").slice(0, 10_000));
          }
          Object.assign(output.args, reply.updatedInput);
          if (reply.additionalContext) contexts.set(call.callID, reply.additionalContext);
        },
        "tool.execute.after": async (call: Call, output: { output: string }) => {
          if (contexts.has(call.callID)) output.output += `\n${await contexts.get(call.callID)}`;
          contexts.delete(call.callID);
        },
      };
    case "PostToolUse":
      return {
        "tool.execute.after": async (call: Call, output: { output: string }) => {
          const tool_response = { stdout: output.output, stderr: "" };
          const result = onTool(call, { tool_input: call.args, tool_response });
          if (!result) return;
          const more = result.status === 2 ? result.stderr : replyOf(result.stdout)?.additionalContext;
          if (more) output.output += `\n${more}`;
        },
      };
    default:
      return {
        "experimental.chat.system.transform": async (
          { sessionID }: { sessionID?: string },
          output: { system: string[] },
        ) => {
          if (!contexts.has(sessionID)) contexts.set(sessionID, start(sessionID));
          const context = await contexts.get(sessionID);
          if (context) output.system.push(context);
        },
      };
  }
};
