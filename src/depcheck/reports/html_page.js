"use strict";
const filters = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];
const packages = [...document.querySelectorAll(".package")];

function applyFilters() {
  const wanted = Object.fromEntries(new FormData(filters));
  for (const finding of findings) {
    const has = finding.dataset;
    finding.hidden = !(
      ["severity", "rule", "when"].every((key) => !wanted[key] || has[key] === wanted[key]) &&
      (!wanted.package || [has.importer, has.provider].includes(wanted.package)) &&
      finding.textContent.toLowerCase().includes(wanted.text.trim().toLowerCase())
    );
  }
  for (const box of packages) box.classList.toggle("chosen", box.dataset.package === wanted.package);
  filters.elements.count.value = `${findings.filter((finding) => !finding.hidden).length} of ${findings.length}`;
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("change", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  for (const box of packages) {
    box.addEventListener("click", () => {
      const choice = filters.elements.package;
      choice.value = choice.value === box.dataset.package ? "" : box.dataset.package;
      applyFilters();
    });
  }
  applyFilters();
}
