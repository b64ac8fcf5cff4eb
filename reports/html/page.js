for (const button of document.querySelectorAll(".snippet button")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    // Where the clipboard is not allowed, the text is left selected.
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const compare = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      // Empty cells go last either way.
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      return sign * (a.dataset.key - b.dataset.key || a.textContent.localeCompare(b.textContent));
    };
    body.append(...[...body.rows].sort(compare));
  });
}
