// Recommendations: for each workload its options in their order, with a bar for the cost that they are ranked by.

function option(section, row, most, cost) {
  const amount = (name) => cellText(section, row, name);
  const [low, high] = ["low_", "high_"].map((end) => row[`${end}hours`] / row.hours);
  const bar = element("div", { className: `bar${row.is_predicted ? " hollow" : ""}`, style: `width: ${(100 * row[cost]) / most}%; --color: ${colorOf("gpu_model", row.gpu_model)}` });
  const range = row.is_predicted && element("div", { className: "range", style: `left: ${(100 * low * row[cost]) / most}%; width: ${(100 * (high - low) * row[cost]) / most}%` });
  const facts = [
    `${amount("hours")} hours${row.is_predicted ? ` (${amount("low_hours")} to ${amount("high_hours")})` : ""}`,
    row.usd === null ? "no price" : `$${row.usd_per_gpu_hour.toFixed(2)} per GPU-hour`,
    row.peak_memory_gib === null ? "memory unknown" : `${amount("peak_memory_gib")} GiB per GPU`,
    row.basis,
  ];
  return element("li", {},
    element("p", {}, element("b", {}, `#${row.place}\u2002${row.num_gpus} × ${row.gpu_model ?? "unknown GPU"}`), row.batch_size !== null && `, batch ${amount("batch_size")}`,
      element("b", { className: "cost" }, `${row.is_predicted ? "≈ " : ""}${row.usd === null ? `${amount("gpu_hours")} GPU-hours` : `$${formats[row.usd < 100 ? 2 : 0].format(row.usd)}`}`)),
    row[cost] !== null && element("div", { className: "track" }, bar, range),
    element("small", {}, facts.join(" · ")), row.ownSetup && element("small", {}, row.ownSetup),
    row.warning && element("small", { className: "caution" }, `⚠ ${row.warning}`));
}

KINDS.set("recommend", (section, all) => {
  const isChosen = "model" in currentChoice();
  const drawOne = (every) => {
    const rows = sorted(section, every, "place").slice(0, isChosen ? 5 : 2);
    // Dollars and GPU-hours cannot share an axis, so beside priced options an unpriced one has no bar.
    const cost = rows.some((row) => row.usd !== null) ? "usd" : "gpu_hours";
    const most = Math.max(...rows.map((row) => row[cost] * (row.high_hours ?? row.hours) / row.hours));
    const shared = sharedWords(rows);
    const options = rows.map((row) => option(section, { ...row, ownSetup: wordsOf(row).filter((word) => !shared.has(word)).join(" ") }, most, cost));
    return {
      title: phrase(section, rows[0], ["model", "method", "seq_len"]), subtitle: `By ${cost === "usd" ? "cost" : "GPU-hours"}, safe options first`,
      panel: element("div", {}, element("ol", { className: "options" }, ...options), shared.size > 0 && element("small", { className: "assumed" }, `Assumed: ${[...shared].join(" ")}`)),
      legend: [["measured", MUTED, "solid"], ["predicted, with its 80% range", MUTED, "hollow"]].filter((_, kind) => rows.some((row) => +row.is_predicted === kind)),
    };
  };
  return panels("workload", inTurn(grouped(all, byColumns(["model", "method", "seq_len"])), (rows) => rows[0].model), drawOne);
});
