import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { drop, withPage, withServer } from "./support.js";

const MARKUP = "<img src=x onerror=console.error(1)>";

async function downloadAndOpenReport(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(".job .download")]);
  assert.equal(download.suggestedFilename(), "lanky-clips.zip");
  assert.ok(readFileSync(await download.path()).includes("walk.glb"));
  const [report] = await Promise.all([page.waitForEvent("popup"), page.click(".job .report")]);
  await report.waitForSelector(".row.passed");
  assert.match(await report.textContent("#lines"), /onto lanky\.glb/);
  await report.close();
}

test("the page takes dropped files, tells the route and the progress, and gives the results", (t) =>
  withServer(t, [], (url, folder) =>
    withPage(url, async (page) => {
      assert.ok(await page.isDisabled("#submit"));
      const character = ["lanky.glb", readFileSync(join(folder, "characters/lanky.glb"))];
      await drop(page, "#character", [character, ["lanky.toml", 'route = "ik"']]);
      const clips = readdirSync(join(folder, "clips")).map((name) => [name, readFileSync(join(folder, "clips", name))]);
      await drop(page, "#clips", [...clips, [`${MARKUP}.bvh`, "HIERARCHY nonsense"]]);
      await page.click("#submit");

      await page.waitForSelector(".job[data-status=done] tr.done");
      assert.match(await page.textContent(".route"), /through the default retargeter onto lanky\.glb/);
      assert.equal(await page.$eval("progress", (bar) => bar.position), 1);
      assert.match(await page.textContent(".job summary"), new RegExp(`${clips.length} clips done · 1 failed`));
      assert.equal(await page.textContent("tr.failed td"), `${MARKUP}.bvh`);
      await downloadAndOpenReport(page);

      page.once("dialog", (dialog) => dialog.accept());
      await page.click(".job .delete");
      await page.waitForSelector("#no-jobs");
    })));

// The browser logs each refusal below as an error, so these use a second page.
test("the page asks for the token, and its links then work", (t) =>
  withServer(t, ["--token", "sesame"], (url, folder) =>
    withPage("about:blank", async (first) => {
      const page = await first.context().browser().newPage();
      await page.goto(url);
      await page.waitForSelector("#locked");
      await page.waitForSelector("#why:has-text('token')");
      assert.doesNotMatch(await page.innerText("main"), /None yet|Bearer|header/);
      await page.fill("#token", "wrong");
      await page.click("#sign-in button");
      await page.getByText("not the server's token").waitFor();
      await page.fill("#token", "sesame");
      await page.click("#sign-in button");
      await page.waitForSelector("#sign-in", { state: "hidden" });
      await page.setInputFiles("#character input", join(folder, "characters/lanky.glb"));
      await page.setInputFiles("#clips input", readdirSync(join(folder, "clips")).map((name) => join(folder, "clips", name)));
      await page.click("#submit");
      await downloadAndOpenReport(page);
    })));

test("a page on another origin cannot submit a job", (t) =>
  withServer(t, [], (url) =>
    withPage("about:blank", async (first) => {
      const other = createServer((_, response) => response.end("elsewhere")).listen(0, "127.0.0.1");
      t.after(() => other.close());
      await once(other, "listening");
      const page = await first.context().browser().newPage();
      const submitFrom = async (origin) => {
        await page.goto(origin);
        await page.evaluate(async (jobs) => {
          const body = new FormData();
          for (const part of ["target", "clips"]) body.append(part, new File(["x"], "a.bvh"));
          await fetch(jobs, { method: "POST", mode: "no-cors", body }).catch(() => {});
        }, `${url}/v1/jobs`);
        return (await (await fetch(`${url}/v1/jobs`)).json()).jobs.length;
      };
      assert.equal(await submitFrom(`http://127.0.0.1:${other.address().port}`), 0);
      assert.match(await (await fetch(`${url}/metrics`)).text(), /route="\/v1\/jobs",status="403"\} 1/);
      assert.equal(await submitFrom(url), 1);
    })));
