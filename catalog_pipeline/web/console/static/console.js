// Conveniences only: every page works without this.

for (const form of document.querySelectorAll("form.review")) {
  const all = form.querySelector("[data-select-all]");
  const boxes = [...form.querySelectorAll("input[name=field]")];
  const bar = form.querySelector(".decide");

  const update = () => {
    const count = boxes.filter((box) => box.checked).length;
    const isCorrecting = [...bar.querySelectorAll("select")].some((select) => select.value);
    all.checked = count === boxes.length;
    all.indeterminate = count > 0 && !all.checked;
    bar.querySelector("[data-selected]").textContent = count ? `${count} selected` : "Select fields";
    for (const button of bar.querySelectorAll("button")) {
      button.disabled = !count || isCorrecting !== (button.value === "correct");
    }
    bar.querySelector("[value=accept]").classList.toggle("primary", !isCorrecting);
    bar.querySelector("[value=correct]").classList.toggle("primary", isCorrecting);
  };

  all.hidden = false;
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  form.addEventListener("change", update);
  // In a long table, Enter on a tick goes to the buttons.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.type === "checkbox") bar.focus();
  });
  window.addEventListener("pageshow", update);
}

// On a phone a table's rows are stacked, so each cell needs its column's heading.
function labelCells() {
  for (const table of document.querySelectorAll("table:not(.labelled, .stacked)")) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])].flatMap((cell) =>
      Array(cell.colSpan).fill(cell.querySelector("input, .visually-hidden") ? "" : cell.textContent.trim()),
    );
    for (const row of table.querySelectorAll(":scope > tbody > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        if (cell.matches("td") && cell.colSpan === 1 && headings[column]) cell.dataset.heading = headings[column];
        cell.toggleAttribute("data-blank", !cell.textContent.trim() && !cell.querySelector("input, svg"));
        column += cell.colSpan;
      }
    }
    table.classList.add("labelled");
  }
}
labelCells();
new MutationObserver(labelCells).observe(document.body, { childList: true, subtree: true });

// The overview is loaded again when its discoveries have ended.
if (document.querySelector("[data-running]")) {
  const timer = setInterval(async () => {
    const answer = await fetch(location.pathname).catch(() => null);
    const page = answer && new DOMParser().parseFromString(await answer.text(), "text/html");
    if (page?.querySelector("[data-running]")) return;
    clearInterval(timer);
    if (page) location.reload();
  }, 3000);
}
