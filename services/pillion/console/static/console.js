// Keeps a page current, searches while one types, and gives it its keys.
const REFRESH_MS = 3000;
const main = document.querySelector("main");
let latest = 0;

// What was typed and not sent. Posting a comment must not cost a reader their report.
const unsent = (but) =>
  [...document.querySelectorAll("textarea")].some((one) => one.form !== but && one.value !== one.defaultValue);
let submitted;
const keepTyped = (event) => {
  if (unsent(submitted)) event.preventDefault();
  submitted = undefined;
};
addEventListener("submit", (event) => (submitted = event.target));
addEventListener("beforeunload", keepTyped);

// A refresh that nobody asked for says so, and does not keep the session alive.
async function refresh(asked) {
  const turn = ++latest;
  const headers = asked ? {} : { "X-Pillion-Refresh": main.dataset.stamp };
  const reply = await fetch(main.dataset.address ?? location.href, { headers }).catch(() => null);
  const text = await reply?.text().catch(() => null);
  if (turn !== latest) return;
  document.querySelector("#offline").hidden = Boolean(reply && reply.status < 500);
  if (reply?.status === 401 || reply?.redirected) return expire();
  // A result that was taken back from its reader must not stay on their screen.
  if ([403, 404].includes(reply?.status)) return location.replace(main.dataset.address ?? location.href);
  if (reply?.status === 200 && text) update(new DOMParser().parseFromString(text, "text/html"));
}

function expire() {
  const here = main.dataset.address ?? location.pathname + location.search;
  removeEventListener("beforeunload", keepTyped); // no patient stays on an unattended screen
  location.assign(`/sign-in?to=${encodeURIComponent(here)}`);
}

function update(fresh) {
  main.dataset.stamp = fresh.querySelector("main").dataset.stamp;
  const focused = document.activeElement.id;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next && next.innerHTML !== part.innerHTML) part.replaceWith(next);
  }
  document.getElementById(focused)?.focus({ preventScroll: true });
  const results = (page) => page.querySelector("#results")?.dataset.results;
  if (results(fresh) === results(document)) return;
  if (unsent() || document.querySelector("[role=alert]")) document.querySelector("#changed").hidden = false;
  else location.replace(main.dataset.address);
}

async function follow() {
  if (!document.hidden) await refresh(false);
  setTimeout(follow, REFRESH_MS);
}
if (main.dataset.stamp) setTimeout(follow, REFRESH_MS);

// Writing a long report is being active, though it sends nothing.
let activeAt = Date.now();
addEventListener("input", () => {
  if (Date.now() - activeAt < 30_000 || !main.dataset.stamp) return;
  activeAt = Date.now();
  fetch("/account");
});

const filters = document.querySelector("[data-filters]");
let typing;
function search(event) {
  event.preventDefault();
  clearTimeout(typing);
  typing = setTimeout(() => {
    const given = [...new FormData(filters)].filter(([, value]) => value);
    history.replaceState(null, "", `/?${new URLSearchParams(given)}`);
    refresh(true);
  }, 200);
}
filters?.addEventListener("input", search);
filters?.addEventListener("submit", search);

addEventListener("keydown", (event) => {
  const writing = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
  if (writing && event.key === "Escape") event.target.blur();
  const rows = [...document.querySelectorAll("a.row")];
  const intoList = event.key === "ArrowDown" && event.target.type === "search";
  if ((writing && !intoList) || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  // Someone who types "a mass" outside the field must not sign with its space.
  if (key.length === 1 && event.target.dataset.key === "a") event.target.blur();
  const step = intoList ? 1 : { j: 1, k: -1 }[key];
  const within = event.target.closest(".result") ?? document;
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const target = step
    ? rows[Math.max(rows.indexOf(event.target) + step, 0)]
    : within.querySelector(selector) ?? document.querySelector(selector);
  if (!target) return;
  event.preventDefault();
  // A button is only focused: one stray key must not sign a report.
  if (!step && target.matches("a, [type=checkbox]")) target.click();
  else target.focus();
});
