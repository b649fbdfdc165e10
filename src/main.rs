//! The `agent-ctx` command.

/// It is faster than glibc's allocator, and that of musl takes one lock for all threads.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    agent_ctx::cli::main()
}
