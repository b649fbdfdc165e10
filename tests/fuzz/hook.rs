#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| agent_ctx::fuzz::hook(bytes));
