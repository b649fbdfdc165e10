//! The `agent-ctx` command.

fn main() -> std::process::ExitCode {
    agent_ctx::cli::main()
}
