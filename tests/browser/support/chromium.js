// The Chromium on PATH, headless and quiet.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export const PATIENCE_MS = 120_000;

export function launch() {
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
    timeout: PATIENCE_MS,
  });
}
