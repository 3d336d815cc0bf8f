import path from "node:path";

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { Lockstep } from "./lockstep";

export { expect };

/** Gives each test its own Lockstep, and fails one whose page throws, breaks its content security policy or leaves this machine. */
export const test = base.extend<{ lockstep: Lockstep }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  lockstep: async ({}, use) => {
    const lockstep = await Lockstep.create();
    await use(lockstep);
    await lockstep.close();
  },
  page: async ({ page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) errors.push(message.text());
    });
    page.on("request", (request) => {
      const { protocol, origin } = new URL(request.url());
      if (protocol.startsWith("http") && !request.isNavigationRequest() && origin !== new URL(request.frame().url()).origin) {
        errors.push(`a request to another origin: ${request.url()}`);
      }
    });
    await use(page);
    expect(errors).toEqual([]);
  },
});

export async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  expect.soft(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)} ${node.failureSummary ?? ""}`))).toEqual([]);
}

const sizes = { wide: { width: 1440, height: 900 }, narrow: { width: 390, height: 844 } };

/**
 * Checks the page as it stands: axe in light and dark, and no sideways scrolling when narrow.
 * With $SCREENSHOTS set to a folder, it also saves a picture of each of the four looks there, with a part of a panel scrolled into view if one is given.
 */
export async function auditPage(page: Page, name: string, scrollTo?: Locator): Promise<void> {
  for (const [size, colorScheme] of [["narrow", "light"], ["narrow", "dark"], ["wide", "dark"], ["wide", "light"]] as const) {
    const audited = (size === "wide") === (colorScheme === "light");
    if (!audited && !process.env.SCREENSHOTS) continue;
    await page.setViewportSize(sizes[size]);
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    if (process.env.SCREENSHOTS) {
      await scrollTo?.scrollIntoViewIfNeeded();
      await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}-${size}-${colorScheme}.png`), fullPage: true });
    }
    if (audited) {
      await expectAccessible(page);
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), `the width of ${name}`).toBeLessThanOrEqual(sizes[size].width);
    }
  }
}
