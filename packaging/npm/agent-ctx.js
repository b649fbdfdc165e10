#!/usr/bin/env node
// Starts the binary of this platform, which npm installs as an optional dependency.
// @ts-check
"use strict";

const { spawn } = require("node:child_process");

const platform = `@agent-ctx/${process.platform}-${process.arch}`;
const program = process.platform === "win32" ? "agent-ctx.exe" : "agent-ctx";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${platform}/bin/${program}`);
  } catch {
    fail(`${platform} is not installed: install agent-ctx with its optional dependencies`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
/** @type {NodeJS.Signals[]} */
const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot start agent-ctx: ${error.message}`));
child.on("exit", (code) => process.exit(code ?? 2));
