// Keeps a page up to date: it fetches the page again, and swaps the parts marked data-live that have changed.
// Browsers get this file as it is, so every type here has to be inferred.

const refreshIntervalMs = 1000;
const clickGuardMs = 500;
const focusable = "a[href], button, input, select, textarea, summary, [tabindex]";
const connection = document.getElementById("connection");

/** Each part as the server last sent it, so that what the reader has typed or opened since does not count as a change. */
const lastSent = new Map(Array.from(document.querySelectorAll("[data-live]"), (part) => [part.id, part.outerHTML]));

function showConnectionStatus(message = "") {
  if (connection && connection.textContent !== message) connection.textContent = message;
}

/** Puts a fresh part in the place of a stale one, and carries over what the reader did to it. */
function swap(stale = document.body, fresh = document.body) {
  const controls = Array.from(stale.querySelectorAll(focusable));
  const focused = controls.find((control) => control === document.activeElement);
  const restorers = Array.from(stale.querySelectorAll("[id]"), (old) => {
    const { id, scrollLeft, scrollTop } = old;
    return () => {
      const now = document.getElementById(id);
      if (now instanceof HTMLDetailsElement && old instanceof HTMLDetailsElement) now.open = old.open;
      if (now instanceof HTMLInputElement && old instanceof HTMLInputElement) now.checked = old.checked;
      if (now instanceof HTMLTextAreaElement && old instanceof HTMLTextAreaElement) {
        now.value = old.value;
        now.setSelectionRange(old.selectionStart, old.selectionEnd);
      }
      if (scrollLeft || scrollTop) now?.scrollTo(scrollLeft, scrollTop);
    };
  });
  stale.replaceWith(fresh);
  for (const restore of restorers) restore();
  // Disable the buttons briefly, so that one that has just moved under the pointer does not get a click meant for something else.
  for (const button of Array.from(fresh.querySelectorAll("button"))) {
    button.disabled = !focused?.id || button.id !== focused.id;
    setTimeout(() => {
      button.disabled = false;
    }, clickGuardMs);
  }
  if (!focused) return;
  // Only the very same control gets the focus back, so that a key meant for one question never answers the next.
  const same = Array.from(fresh.querySelectorAll(focusable)).find((control) =>
    focused.id ? control.id === focused.id : control.hasAttribute("href") && control.getAttribute("href") === focused.getAttribute("href"),
  );
  (same instanceof HTMLElement ? same : document.getElementById("main"))?.focus({ preventScroll: true });
}

/** Scrolls a large diagram to the session's current element. */
function scrollToCurrent() {
  const frame = document.getElementById("drawing");
  const place = frame?.querySelector(".current")?.getBoundingClientRect();
  if (!frame || !place) return;
  const view = frame.getBoundingClientRect();
  if (place.left < view.left || place.right > view.right) frame.scrollBy(place.left + place.width / 2 - view.left - view.width / 2, 0);
  if (place.top < view.top || place.bottom > view.bottom) frame.scrollBy(0, place.top + place.height / 2 - view.top - view.height / 2);
}

async function refresh() {
  const response = await fetch(location.href, { headers: { Accept: "text/html", "Lockstep-Update": "1" } });
  if (!response.ok) {
    showConnectionStatus(response.status === 401 ? "You are signed out, so this page no longer updates. Reload it to sign in." : "This page is not updating. Reload it to see why.");
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showConnectionStatus();
  document.title = page.title;
  for (const fresh of Array.from(page.querySelectorAll("[data-live]"))) {
    const stale = document.getElementById(fresh.id);
    const selection = getSelection();
    const beingRead = stale && selection && !selection.isCollapsed && stale.contains(selection.anchorNode);
    if (!stale || beingRead || !(fresh instanceof HTMLElement) || lastSent.get(fresh.id) === fresh.outerHTML) continue;
    lastSent.set(fresh.id, fresh.outerHTML);
    swap(stale, fresh);
    if (fresh.querySelector("#drawing")) scrollToCurrent();
  }
}

scrollToCurrent();
matchMedia("(max-width: 50rem)").addEventListener("change", scrollToCurrent);
for (let pause = document.querySelector("[aria-busy=true]") ? 0 : refreshIntervalMs; ; pause = refreshIntervalMs) {
  await new Promise((resolve) => setTimeout(resolve, pause));
  if (!document.hidden) await refresh().catch(() => showConnectionStatus("The server cannot be reached. This page shows what it last said."));
}

export {};
