// Reads the curves at the cost that the pointer or the slider picks.

function readCurves() {
  const { low, high, logarithmic } = byId("chart").dataset;
  const along = byId("cost").value / 100;
  const cost = Math.round(4 * (logarithmic === undefined ? high * along : low * (high / low) ** along)) / 4;
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, `${100 * along}%`);
  byId("cost-limit").textContent = byId("cost").ariaValueText = number(cost, 2);
  document.querySelectorAll(".legend b").forEach((readout, strategy) => {
    const share = run.curves[strategy].findLast(([step]) => step <= cost)?.[1] ?? 0;
    readout.textContent = `${(100 * share).toFixed(1)}%`;
  });
}

byId("cost")?.addEventListener("input", readCurves);
byId("chart")?.addEventListener("pointermove", ({ clientX, currentTarget }) => {
  const { left, width } = currentTarget.getBoundingClientRect();
  byId("cost").value = (100 * (clientX - left)) / width;
  readCurves();
});
