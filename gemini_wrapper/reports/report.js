const form = document.querySelector(".filters");
if (form) {
  const folder = form.querySelector("select");
  const tiles = document.querySelectorAll(".tile");
  const findings = [...document.querySelectorAll("#findings article")];

  const filter = () => {
    const severities = [...form.querySelectorAll("input:checked")].map((box) => box.value);
    for (const each of findings) {
      const isElsewhere = folder.value && each.dataset.folder !== folder.value;
      each.hidden = isElsewhere || !severities.includes(each.dataset.severity);
    }
    for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.folder === folder.value);
    form.querySelector("output").value = `${findings.filter((each) => !each.hidden).length} shown`;
  };

  form.addEventListener("change", filter);
  for (const tile of tiles) {
    tile.addEventListener("click", () => {
      folder.value = folder.value === tile.dataset.folder ? "" : tile.dataset.folder;
      filter();
    });
  }
  filter();
}
