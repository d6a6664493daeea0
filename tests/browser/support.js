// What every browser test needs: the binary, a scratch folder, and a page whose errors fail the test.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";

export const BINARY = process.env.RIGSHIFT;

/** A folder that lasts as long as the test. */
export function scratch(test) {
  const folder = mkdtempSync(join(tmpdir(), "rigshift-"));
  test.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function rigshift(folder, status, ...args) {
  const ran = spawnSync(BINARY, args, { cwd: folder, encoding: "utf8" });
  assert.equal(ran.status, status, ran.stderr);
}

/** Opens `url`, calls `drive` with the page, and fails on any error in the page's console. */
export async function withPage(url, drive) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1560, height: 860 } });
    const errors = [];
    page.on("console", (message) => (message.type() === "error" || /INVALID_/.test(message.text())) && errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(url);
    try {
      await drive(page);
    } finally {
      assert.deepEqual(errors, []);
    }
  } finally {
    await browser.close();
  }
}
