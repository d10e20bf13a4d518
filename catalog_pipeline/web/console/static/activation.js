// The wizard works without this. With it, the preview follows the keyboard, and the draft outlasts
// the browser's Back and Reload, the end of a sign-in and a restart of the server.
const PAUSE_MILLISECONDS = 300;
const byId = (id) => document.getElementById(id);
let timer, request;

const fields = () => new URLSearchParams(new FormData(byId("wizard")));
const parse = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");

// The browser keeps one edited draft for each person and mapping, until it is saved or discarded.
const draftKey = (owner, place) => `draft ${JSON.stringify([owner, place])}`;
const ownKey = () => draftKey(byId("wizard").dataset.owner, `${fields().get("registry")}/${fields().get("type")}`);

function drafts(method, ...values) {
  try {
    return localStorage[method](...values);
  } catch {
    return null; // storage is switched off, or full
  }
}

function draftFields() {
  const draft = fields();
  draft.delete("csrf");
  draft.delete("target");
  return draft;
}

const keep = () => drafts("setItem", ownKey(), draftFields());

function remember(method = "replaceState") {
  const draft = draftFields();
  const place = draft.has("registry") ? { registry: draft.get("registry"), type: draft.get("type") } : {};
  if (drafts("getItem", ownKey())) keep();
  history[method]({ key: ownKey(), draft: `${draft}`, step: draft.get("step") }, "", `?${new URLSearchParams(place)}`);
}

function stopWaiting() {
  clearTimeout(timer);
  request?.abort();
  byId("wizard").ariaBusy = null;
  request = new AbortController();
}

function showTrouble(id) {
  byId("wizard").ariaBusy = null;
  for (const each of document.querySelectorAll(".trouble")) each.hidden = each.id !== id;
}

// Tells whether the draft's owner is signed in. They may have signed in anew, so the forms take today's secret.
async function isSignedIn() {
  const form = (await parse(await fetch("/activation"))).getElementById("wizard");
  if (form?.dataset.owner !== byId("wizard").dataset.owner) return false;
  for (const input of document.getElementsByName("csrf")) input.value = form.elements.csrf.value;
  return true;
}

// Where the answer is not the wizard's, such as the page for signing in, it says so and gives nothing.
async function post(address, body) {
  const { signal } = request;
  const send = () => (body.set("csrf", fields().get("csrf")), fetch(address, { method: "POST", body, signal }));
  let answer = await send();
  if (answer.status === 403 && (await isSignedIn())) answer = await send();
  const page = await parse(answer);
  if (page.querySelector("#wizard, #preview")) return page;
  showTrouble((await isSignedIn()) ? "offline" : "signed-out");
}

function onFailure(error) {
  if (error.name !== "AbortError") showTrouble("offline");
}

// What is said of a suggestion holds only while the expression is that suggestion.
function showHints(input) {
  for (const hint of input.parentNode.querySelectorAll(".entry-below .hint")) {
    const { whenSame, unlessSame } = hint.dataset;
    hint.hidden = whenSame ? whenSame !== input.value.trim() : unlessSame === input.value.trim();
  }
}

async function preview() {
  stopWaiting();
  byId("preview").ariaBusy = true;
  const page = await post("/activation/preview", fields());
  if (!page) return;
  showTrouble(null);
  for (const details of page.querySelectorAll("details[id]")) details.open = Boolean(byId(details.id)?.open);
  for (const part of page.querySelectorAll("[data-live]")) {
    byId(part.id).replaceWith(part);
    for (const name of "wrong" in part.dataset ? ["key", "expression"] : []) {
      byId(part.id.replace("note", name))?.setAttribute("aria-invalid", part.dataset.wrong.includes(name));
    }
  }
  if (!document.querySelector("[aria-invalid=true]")) byId("held")?.remove();
  byId("spoken").textContent = document.querySelector("[data-summary]")?.textContent ?? "";
}

// Tells whether the server answered with the wizard.
async function go(body, order, isNewEntry) {
  const [before, focused] = [fields().get("step"), document.activeElement.id];
  body.set("do", order);
  stopWaiting();
  byId("wizard").ariaBusy = true;
  const page = await post("/activation", body);
  if (!page) return false;
  const scrolled = scrollY;
  byId("wizard").replaceWith(page.getElementById("wizard"));
  document.title = page.title;
  const hasMoved = fields().get("step") !== before;
  const entry = hasMoved && isNewEntry ? "pushState" : "replaceState";
  if (await restore(entry)) return true;
  if (/^(add|remove|use):/.test(order)) keep();
  remember(entry);
  scrollTo(0, hasMoved ? 0 : scrolled);
  const stayed = hasMoved ? null : byId(focused) ?? byId(`add-${order.split(":")[1]}`) ?? byId("subject");
  (document.querySelector("[autofocus]") ?? stayed ?? document.querySelector("[aria-current=step]")).focus();
  return true;
}

// Puts the draft that the browser has kept in place of one that has just begun. Tells whether there was one.
async function restore(entry = "replaceState") {
  const kept = "new" in byId("wizard").dataset && drafts("getItem", ownKey());
  if (!kept) return false;
  if (entry === "pushState") history.pushState(null, "");
  if (await resume(kept)) byId("restored").hidden = false;
  return true;
}

function resume(text) {
  const draft = new URLSearchParams(text);
  return go(draft, `step:${draft.get("step")}`);
}

// Saving and downloading are left to the browser, and so is showing any page that is not the wizard's.
async function submit(form, button) {
  if (!["save", "download"].includes(button.value) && (await go(fields(), button.value, true))) return;
  if (!(await isSignedIn())) return location.reload(); // which leads to the sign-in, and then back here
  form.dataset.plainly = "";
  form.requestSubmit(button.isConnected ? button : null);
  delete form.dataset.plainly;
}

async function begin() {
  const { key, draft } = history.state ?? {};
  if (key === ownKey() && fields().has("registry")) await resume(draft);
  else if (!(await restore())) remember();
}

for (const { dataset } of document.querySelectorAll("[data-saved]")) {
  drafts("removeItem", draftKey(dataset.owner, dataset.saved));
}

if (byId("wizard")) {
  document.addEventListener("input", ({ target }) => {
    if (target.matches("textarea")) showHints(target);
    if (!byId("preview")) return;
    stopWaiting();
    if (target.id !== "subject") keep();
    timer = setTimeout(() => (remember(), preview().catch(onFailure)), PAUSE_MILLISECONDS);
  });

  document.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (form.id !== "wizard" || "plainly" in form.dataset) return;
    event.preventDefault();
    remember();
    submit(form, button).catch(onFailure);
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-discard]")) return;
    stopWaiting();
    drafts("removeItem", ownKey());
    history.replaceState(null, "");
  });

  addEventListener("popstate", ({ state }) => {
    if (state && fields().has("registry")) go(draftFields(), `step:${state.step}`).catch(onFailure);
  });

  begin().catch(onFailure);
}
