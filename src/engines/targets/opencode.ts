import { spawnSync } from "node:child_process";

type Hook = { event: string; matcher?: string; command: string; timeout?: number };
type Call = { tool: string; sessionID: string; args?: unknown };
type Client = {
  session: { get(options: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> };
};

const hook: Hook = __HOOK__;

// Runs one command hook as other engines do: the event as JSON on stdin, and exit 2 to block.
export default async ({ client, directory }: { client: Client; directory: string }) => {
  const run = (fields: object) =>
    spawnSync(hook.command, {
      shell: true,
      cwd: directory,
      encoding: "utf8",
      input: JSON.stringify({ hook_event_name: hook.event, cwd: directory, ...fields }),
      env: { ...process.env, CLAUDE_PROJECT_DIR: directory },
      timeout: (hook.timeout ?? 60) * 1000,
    });
  const onTool = (call: Call, args: unknown) =>
    new RegExp(`^(?:${hook.matcher ?? ".*"})$`).test(call.tool)
      ? run({ session_id: call.sessionID, tool_name: call.tool, tool_input: args })
      : undefined;
  const contextOf = (output: string): string => {
    try {
      return JSON.parse(output).hookSpecificOutput?.additionalContext ?? "";
    } catch {
      return output;
    }
  };
  // A subagent has a session of its own here, but other engines report no start for it.
  const start = async (id?: string): Promise<string> => {
    const session = id ? await client.session.get({ path: { id } }).catch(() => {}) : undefined;
    if (session?.data?.parentID) return "";
    const result = run({ session_id: id, source: "startup" });
    return result.status === 0 ? contextOf(result.stdout) : "";
  };
  const contexts = new Map<string | undefined, Promise<string>>();

  switch (hook.event) {
    case "PreToolUse":
      return {
        "tool.execute.before": async (call: Call, output: { args: unknown }) => {
          const result = onTool(call, output.args);
          const denied = /"permissionDecision"\s*:\s*"deny"/.test(result?.stdout ?? "");
          if (result?.status === 2 || denied) throw new Error(result?.stderr || result?.stdout);
        },
      };
    case "PostToolUse":
      return {
        "tool.execute.after": async (call: Call, output: { output: string }) => {
          const result = onTool(call, call.args);
          if (result?.status === 2) output.output += `\n${result.stderr}`;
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
