// Keeps the page current. The server draws it all; this changes only the nodes that differ, so
// focus, scroll, selection, open sections and typed text stay. Every page works without it.
"use strict";

const live = document.querySelector("meta[name=live]");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const say = (id, text) => {
  const place = document.getElementById(id);
  if (place.textContent !== text) place.textContent = text;
};
const OFFLINE = "Not live: the server does not answer.";
const NO_ANSWER = "The server does not answer.";

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-lazy], [aria-busy]") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((it) => it.id));
  const named = new Map();
  for (const child of [...old.children].filter((it) => it.id)) {
    if (wanted.has(child.id)) named.set(child.id, child);
    else child.remove();
  }
  const drop = (node) => {
    const next = node.nextSibling;
    node.remove();
    return next;
  };
  let here = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const twin = named.get(child.id);
    while (twin && here && !here.id) here = drop(here);
    if (twin && twin !== here) here = old.insertBefore(twin, here);
    if (here && here.nodeName === child.nodeName && here.id === child.id) {
      morph(here, child);
      here = here.nextSibling;
    } else {
      old.insertBefore(child, here);
    }
  }
  while (here) here = drop(here);
}

function show(page) {
  document.title = page.title;
  live.dataset.version = page.querySelector("meta[name=live]").dataset.version;
  const focused = document.activeElement;
  morph(document.querySelector("main"), page.querySelector("main"));
  // It was moved. Or it is gone, like a button that has done its work: go on from the content.
  const next = focused.isConnected ? focused : document.querySelector("main");
  if (focused !== document.activeElement) next.focus({ preventScroll: true });
  fillOpenCalls();
}

function fillOpenCalls() {
  document.querySelectorAll("[open] > [data-lazy='']").forEach(async (place) => {
    place.dataset.lazy = "asked";
    try {
      const page = parse(await (await fetch(place.querySelector("a").href)).text());
      place.replaceChildren(...page.getElementById("texts").childNodes);
    } catch {
      place.dataset.lazy = ""; // the link stays, and the next update tries again
    }
  });
}

let looks = 0;

async function look() {
  const mine = ++looks;
  try {
    const { version } = live.dataset;
    const reply = await fetch(location.href, { headers: version ? { "If-None-Match": version } : {} });
    const page = parse(await reply.text());
    if (mine !== looks) return; // a newer request is in progress
    if (reply.ok) show(page);
    if (document.getElementById("problem").textContent === NO_ANSWER) say("problem", "");
    const problem = reply.status === 401 ? "the server restarted. Open its new link." : message(page);
    say("offline", reply.status < 400 ? "" : `Not live: ${problem}`);
  } catch {
    say("offline", OFFLINE);
  }
}

const message = (page) => page.getElementById("message")?.textContent ?? "The server failed.";

async function follow(wait) {
  for (let took = 0; ; ) {
    // A page that is slow to render is polled less often.
    await new Promise((done) => setTimeout(done, Math.max(wait, 5 * took)));
    const began = performance.now();
    if (!document.hidden) await look();
    took = Math.min(performance.now() - began, 5000);
  }
}

// A refusal is shown in place, so that a typed comment is not lost.
async function act(event) {
  const form = event.target;
  if (form.method !== "post" || form.id === "sign-in") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  looks++; // a late forecast must not wipe out a refusal
  say("problem", "");
  try {
    const address = event.submitter?.getAttribute("formaction") ?? form.action;
    const body = form.enctype === "multipart/form-data" ? new FormData(form) : texts(form);
    const redirect = "go" in form.dataset ? "follow" : "manual";
    const reply = await fetch(address, { method: "POST", body, redirect });
    if (reply.status >= 400) say("problem", message(parse(await reply.text())));
    else if (reply.redirected) return location.assign(reply.url); // still busy, or a second click would start a second run
  } catch {
    say("problem", NO_ANSWER);
  }
  form.ariaBusy = null;
  if (!("go" in form.dataset)) await look();
}

const texts = (form) => new URLSearchParams([...new FormData(form)].filter(([, it]) => !(it instanceof File)));

// On the form for a new run: refuses too much before it is sent, and keeps the forecast current.
async function changed({ currentTarget: form }) {
  const fields = [...form.querySelectorAll("[type=file]")];
  const chosen = fields.flatMap((it) => [...it.files]);
  const { megabytes, files } = form.dataset;
  const tooMuch = chosen.length > files || chosen.reduce((sum, it) => sum + it.size, 0) > megabytes * 1e6;
  for (const it of fields) it.setCustomValidity(tooMuch ? `Choose at most ${files} files, of ${megabytes} MB in all.` : "");
  const mine = ++looks;
  const reply = await fetch(`${location.pathname}/forecast`, { method: "POST", body: texts(form) }).catch(() => null);
  const page = reply && parse(await reply.text());
  if (!page || mine !== looks) return;
  say("problem", reply.ok ? "" : message(page));
  if (reply.ok) morph(document.getElementById("forecast"), page.getElementById("forecast"));
}

async function signIn(form) {
  const token = location.hash.slice(1);
  if (!token || token === "main") { // the skip link's target
    const root = localStorage.getItem("root"); // kept for this port alone, unlike a cookie
    if (root && (await fetch(`${root}/`, { method: "HEAD" })).ok) location.replace(`${root}/`);
    return;
  }
  history.replaceState(null, "", "/");
  form.elements.token.value = token;
  const reply = await fetch("/", { method: "POST", body: new URLSearchParams({ token }) });
  if (reply.ok) location.replace(reply.url);
  else form.submit(); // to show why not
}

const door = document.getElementById("sign-in");
if (door) {
  signIn(door);
  addEventListener("hashchange", () => signIn(door));
}
if (live.dataset.root) localStorage.setItem("root", live.dataset.root);
if (Number(live.content)) follow(1000 * live.content);
document.addEventListener("toggle", fillOpenCalls, true);
document.addEventListener("submit", act);
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((it) => (it.ariaBusy = null))); // after Back
document.getElementById("start")?.addEventListener("change", changed);
document.getElementById("problem").addEventListener("click", () => say("problem", ""));
