// The wizard works without this. With it, the preview follows the keyboard, and the browser's own
// Back, Forward and Reload keep the draft.
const PAUSE_MILLISECONDS = 300;
const byId = (id) => document.getElementById(id);
let timer, request;

const fields = () => new URLSearchParams(new FormData(byId("wizard")));

function stopWaiting() {
  clearTimeout(timer);
  request?.abort();
  byId("wizard").ariaBusy = null;
  request = new AbortController();
}

// Gives nothing where the answer is not the wizard's, such as the page for signing in.
async function post(address, body) {
  stopWaiting();
  const answer = await fetch(address, { method: "POST", body, signal: request.signal });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  return page.querySelector("#wizard, #preview") && page;
}

function remember(method = "replaceState") {
  const draft = fields();
  draft.delete("csrf");
  const place = draft.has("registry") ? { registry: draft.get("registry"), type: draft.get("type") } : {};
  history[method]({ draft: `${draft}`, step: draft.get("step") }, "", `?${new URLSearchParams(place)}`);
}

// What is said of a suggestion holds only while the expression is that suggestion.
function showHints(input) {
  for (const hint of input.parentNode.querySelectorAll(".entry-below .hint")) {
    const { whenSame, unlessSame } = hint.dataset;
    hint.hidden = whenSame ? whenSame !== input.value.trim() : unlessSame === input.value.trim();
  }
}

async function preview() {
  byId("preview").ariaBusy = true;
  const page = await post("/activation/preview", fields()).catch((error) => (error.name === "AbortError" ? error : null));
  if (page instanceof Error) return;
  byId("offline").hidden = Boolean(page);
  if (!page) return;
  page.getElementById("facets")?.toggleAttribute("open", Boolean(byId("facets")?.open));
  for (const part of page.querySelectorAll("[data-live]")) {
    byId(part.id).replaceWith(part);
    for (const name of "wrong" in part.dataset ? ["key", "expression"] : []) {
      byId(part.id.replace("note", name))?.setAttribute("aria-invalid", part.dataset.wrong.includes(name));
    }
  }
  if (!document.querySelector("[aria-invalid=true]")) byId("held")?.remove();
  byId("spoken").textContent = document.querySelector("[data-summary]")?.textContent ?? "";
}

async function go(body, order, isNewEntry) {
  const [before, focused] = [fields().get("step"), document.activeElement.id];
  body.set("do", order);
  body.set("csrf", fields().get("csrf"));
  const answer = post("/activation", body);
  byId("wizard").ariaBusy = true;
  const page = await answer;
  if (!page) throw new Error("the server gave another page");
  const scrolled = scrollY;
  byId("wizard").replaceWith(page.getElementById("wizard"));
  document.title = page.title;
  const hasMoved = fields().get("step") !== before;
  remember(hasMoved && isNewEntry ? "pushState" : "replaceState");
  scrollTo(0, hasMoved ? 0 : scrolled);
  const stayed = hasMoved ? null : byId(focused) ?? byId(`add-${order.split(":")[1]}`) ?? byId("subject");
  (document.querySelector("[autofocus]") ?? stayed ?? document.querySelector("[aria-current=step]")).focus();
}

if (byId("wizard")) {
  document.addEventListener("input", ({ target }) => {
    if (target.matches("textarea")) showHints(target);
    if (!byId("preview")) return;
    stopWaiting();
    timer = setTimeout(() => (preview(), remember()), PAUSE_MILLISECONDS);
  });

  document.addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (form.id !== "wizard" || ["save", "download"].includes(button.value) || "plainly" in form.dataset) return;
    event.preventDefault();
    go(fields(), button.value, true).catch((error) => {
      if (error.name === "AbortError") return;
      form.dataset.plainly = ""; // so that the browser shows what went wrong
      form.requestSubmit(button);
    });
  });

  addEventListener("popstate", ({ state }) => {
    const draft = fields();
    draft.delete("target");
    if (state && draft.has("registry")) go(draft, `step:${state.step}`);
  });

  const kept = new URLSearchParams(history.state?.draft);
  kept.delete("target");
  if (kept.has("registry")) go(kept, `step:${history.state.step}`);
  else remember();
}
