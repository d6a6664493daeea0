import assert from "node:assert/strict";
import { appendFileSync, copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { rigshift, scratch, withPage } from "./support.js";

const MARKUP = "<img src=x onerror=console.error(1)>";

test("the report sorts, filters, picks a clip and scrubs it", async (t) => {
  const folder = scratch(t);
  rigshift(folder, 0, "demo", "--out", ".");
  copyFileSync(join(folder, "clips/clap.glb"), join(folder, `clips/${MARKUP}.glb`));
  writeFileSync(join(folder, "clips/broken.bvh"), "HIERARCHY nonsense");
  rigshift(folder, 1, "run", "clips", "--target", "characters/stocky.glb", "--out", "again", "--gate", "penetration_cm=0.5", "--report", "report");

  await withPage(pathToFileURL(join(folder, "report/index.html")).href, async (page) => {
    const picture = async () => {
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
      // Clear of the captions, which change by themselves.
      const box = await page.locator("#stage").boundingBox();
      return (await page.screenshot({ clip: { ...box, y: box.y + 50, height: box.height - 100 } })).toString("base64");
    };
    const names = () => page.locator(".row .name").evaluateAll((cells) => cells.map((cell) => cell.firstChild.textContent));
    assert.match(await page.textContent("#lines"), /straight onto stocky\.glb/);
    assert.match(await page.locator(".row").first().getAttribute("class"), /rejected/);
    assert.match(await page.textContent(".row.failed .reason"), /\w/);

    await page.click("#columns button[value=name]");
    assert.deepEqual(await names(), [MARKUP, "broken.bvh", "clap", "jump", "turning_walk", "walk", "wave"]);
    await page.fill("#filter", "jump");
    assert.deepEqual(await names(), ["jump"]);
    await page.click(".row");
    await page.waitForSelector("#title:text-is('jump')");

    const pictures = new Set();
    for (const frame of ["5", "30"]) {
      await page.fill("#scrub", frame);
      pictures.add(await picture());
    }
    await page.check("#subtract");
    pictures.add(await picture());
    await page.dragAndDrop("#stage", "#legend", { force: true });
    pictures.add(await picture());
    assert.equal(pictures.size, 4);

    await page.click(".plot[data-measure=pop_cm]");
    await page.click("#forward");
    await page.waitForSelector("#frame:text-matches('^61 / 120')");
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("a report of 10,000 clips builds only the rows in view", async (t) => {
  const folder = scratch(t);
  rigshift(folder, 0, "demo", "--out", ".");
  const many = "Array.from({ length: 10000 }, (_, index) => ({ ...rigshift.clips[index % 15], clip: `take ${index}` }))";
  appendFileSync(join(folder, "report/data/clips.js"), `rigshift.clips = ${many};`);
  await withPage(pathToFileURL(join(folder, "report/index.html")).href, async (page) => {
    await page.click("#columns button[value=name]");
    await page.locator("#table").evaluate((table) => table.scrollTo(0, table.scrollHeight));
    await page.click(".name:has-text('take 9999')");
    await page.waitForSelector("#title:text-is('take 9999')");
    assert.ok((await page.locator(".row").count()) < 40);
  });
});
