// A click on a heading sorts by the number that each cell begins with, or else by its text.
for (const table of document.querySelectorAll("table")) {
  const [head, ...rows] = table.rows;
  // A row that leaves its first cell to the row above must stay below it.
  if (rows.some((row) => !row.cells[0].textContent) && !head.cells[1]?.textContent) continue;
  for (const cell of head.cells) {
    const button = document.createElement("button");
    button.append(...cell.childNodes);
    cell.append(button);
    cell.onclick = () => {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.cells) other.ariaSort = null;
      cell.ariaSort = sign > 0 ? "ascending" : "descending";
      const text = (row) => row.cells[cell.cellIndex].textContent;
      const number = (row) => parseFloat(text(row).replaceAll(",", ""));
      rows.sort(
        (a, b) =>
          isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b) || text(a).localeCompare(text(b))),
      );
      head.after(...rows);
    };
  }
}
