"use strict";
// All that comes from the run goes in as text nodes and attributes, never as markup.
const LINES_PER_PAGE = 25;
const MAX_PLOTS = 24;
const LINKS_PER_WORD = 5;
const RIGHT_TO_LEFT = new Set(["ar", "arz", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"]);

const byId = (id) => document.getElementById(id);
const lines = JSON.parse(byId("line-data").textContent);
const run = JSON.parse(byId("run-data").textContent);

function element(name, attributes = {}, ...children) {
  const isSvg = ["svg", "circle", "polyline", "line", "text", "title"].includes(name);
  const node = document.createElementNS(`http://www.w3.org/${isSvg ? "2000/svg" : "1999/xhtml"}`, name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.filter((child) => child !== false && child != null));
  return node;
}

const fixed = (value) => (value == null ? "–" : value.toFixed(3));
const mos = (value) => (value == null ? "–" : value.toFixed(2));
const percent = (value) => (value == null ? "–" : `${(100 * value).toFixed(1)}%`);
const minutesSeconds = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const voiceLabel = (each) => `${each.language} ${each.voice}`;
const firstTake = (line) => line.takes.find((take) => take.number === 1);

function range(values, least) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const margin = Math.max(0.08 * (high - low), (least - high + low) / 2);
  return [low - margin, high + margin];
}

const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

// Commands

const isWindows = /^\/[A-Za-z]:/.test(location.pathname);
const folder = location.protocol === "file:" ? folderOnDisk() : ".";
const linesByNumber = Map.groupBy(lines, (line) => line.line);

function folderOnDisk() {
  try {
    return decodeURIComponent(location.pathname.slice(isWindows ? 1 : 0)).replace(/\/[^/]*$/, "") || "/";
  } catch {
    return ".";
  }
}

function quoted(word) {
  if (/^[\w@+=:,./-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", isWindows ? "''" : "'\\''")}'`;
}

function command(line, ...more) {
  const words = ["besttake", "retake", folder, "--line", String(line.line)];
  for (const name of ["voice", "language"]) {
    if (linesByNumber.get(line.line).some((other) => other[name] !== line[name])) words.push(`--${name}`, line[name]);
  }
  const whole = [...words, ...more].map(quoted).join(" ");
  const button = element("button", { class: "command", type: "button", dir: "ltr", title: "Click to copy" }, whole);
  button.addEventListener("click", async () => {
    await navigator.clipboard?.writeText(whole);
    button.classList.add("copied");
  });
  return button;
}

// Lines

// `spans` alternate between words that match and words that differ.
function highlighted(line, kind, spans) {
  const direction = RIGHT_TO_LEFT.has(line.language) ? "rtl" : "auto";
  const pieces = spans.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
  return element("p", { class: kind, lang: line.language, dir: direction }, ...pieces);
}

function player(take) {
  // A line of several chunks has a file for each.
  const sources = take.audio.map((path) => path.split("/").map(encodeURIComponent).join("/"));
  const audio = element("audio", { controls: "", preload: "none", src: sources[0] });
  let playing = 0;
  audio.addEventListener("ended", () => {
    playing = (playing + 1) % sources.length;
    if (sources.length > 1) audio.src = sources[playing];
    if (playing) audio.play().catch(() => {});
  });
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
  });
  audio.addEventListener("error", () => audio.replaceWith(element("span", { class: "figures" }, "Its audio was pruned or moved.")));
  return audio;
}

function takeRow(line, take, isKept) {
  const figures = [
    take.score != null && `score ${fixed(take.score)}`,
    `similarity ${fixed(take.similarity)}`,
    take.cer == null ? "not transcribed" : `CER ${percent(take.cer)}`,
    take.quality != null && `quality ${mos(take.quality)}`,
    take.slice != null && `${take.engine} from ${minutesSeconds(take.slice)}`,
  ];
  const role = isKept ? " · kept" : take.number === 1 ? " · first" : "";
  const action = isKept && line.pinned ? ["--unpin"] : ["--pick", String(take.number)];
  const pin = command(line, ...action);
  pin.title = `Click to copy: ${pin.textContent}`;
  pin.textContent = action.join(" ");
  return element(
    "div",
    { class: isKept ? "take kept" : "take" },
    element("span", { class: "role" }, `Take ${take.number}${role}`),
    player(take),
    element("span", { class: "figures" }, figures.filter(Boolean).join(" · "), !isKept && take.flags && ` · ${take.flags}`),
    pin,
    take.transcript && highlighted(line, "transcript", take.transcript.join("") ? take.transcript : ["(empty transcript)"]),
  );
}

function card(line) {
  const [kept, ...others] = line.takes;
  const first = firstTake(line);
  const gain = kept && first?.score != null && first !== kept && `first take ${fixed(first.score)} → kept ${fixed(kept.score)}`;
  const about = element(
    "div",
    { class: "about" },
    element("b", {}, `Line ${line.line}`),
    element("bdi", {}, voiceLabel(line)),
    gain && element("span", {}, gain),
    ...line.flags.map((flag) => element("span", { class: "flag" }, flag)),
    line.pinned && element("span", { class: "pinned" }, "pinned"),
    command(line),
  );
  const details = element("details", line.flags.length && others.length <= 3 ? { open: "" } : {});
  details.append(element("summary", {}, counted(others.length, "other take")), ...others.map((take) => takeRow(line, take, false)));
  const text = highlighted(line, "text", kept?.text ?? [line.text]);
  return element("article", line.flags.length ? { class: "flagged" } : {}, about, text, kept && takeRow(line, kept, true), others.length > 0 && details);
}

const badness = (line) => (!line.takes.length ? 3 : line.flags.length ? 2 : line.pinned ? 0 : 1);
const worstFirst = lines.toSorted((a, b) => badness(b) - badness(a) || a.takes[0]?.score - b.takes[0]?.score || 0);
// A short line has a lower speaker similarity, and so scores low with nothing wrong in it.
const highestCerFirst = worstFirst.toSorted((a, b) => (b.takes[0]?.cer ?? 1e9) - (a.takes[0]?.cer ?? 1e9));
const orders = { worst: worstFirst, cer: highestCerFirst, text: lines };
let chosen = [];

function showMore() {
  const list = byId("lines");
  list.append(...chosen.slice(list.childElementCount, list.childElementCount + LINES_PER_PAGE).map(card));
  byId("more").hidden = list.childElementCount >= chosen.length;
  byId("shown").textContent = counted(chosen.length, "line");
}

function showLines(some, areLinked) {
  chosen = some;
  byId("all-lines").hidden = !areLinked;
  byId("lines").replaceChildren();
  showMore();
}

function filterLines() {
  const sought = byId("search").value.trim().toLowerCase().normalize();
  const voice = byId("voice").value;
  const isFound = (line) => String(line.line) === sought || `${line.text} ${line.flags}`.toLowerCase().includes(sought);
  const onlyFlagged = byId("flagged").checked;
  const isShown = (line) => (!voice || voiceLabel(line) === voice) && (!onlyFlagged || line.flags.length) && isFound(line);
  showLines(orders[byId("order").value].filter(isShown), false);
}

// Missed words

function linkTo(indices, label) {
  const link = element("a", { href: "#lines" }, label);
  link.addEventListener("click", () => showLines(indices.map((index) => lines[index]), true));
  return link;
}

function missedRow(word) {
  const links = word.lines.slice(0, LINKS_PER_WORD).flatMap((index) => [linkTo([index], String(lines[index].line)), " "]);
  const cells = [
    [linkTo(word.lines, element("bdi", { lang: word.language }, word.word))],
    [`${word.missed} of ${word.said}`],
    [element("bdi", { lang: word.language }, word.heard)],
    [...links, word.lines.length > LINKS_PER_WORD && linkTo(word.lines, "all")],
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
}

function showMissedWords({ words, lexicon }) {
  const header = element("tr", {}, ...["word", "missed", "heard as", "lines"].map((name) => element("th", {}, name)));
  byId("missed").hidden = !words.length;
  byId("missed-words").append(header, ...words.map(missedRow));
  byId("lexicon").textContent = lexicon;
  byId("copy-lexicon").addEventListener("click", async ({ target }) => {
    getSelection().selectAllChildren(byId("lexicon"));
    await navigator.clipboard?.writeText(lexicon);
    target.classList.add("copied");
  });
}

// Plots

function plotGains(shown) {
  const canvas = byId("gains");
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  const dots = shown
    .filter((line) => firstTake(line)?.score != null)
    .map((line) => [Math.max(0, firstTake(line).score), Math.max(0, line.takes[0].score), line.flags.length > 0]);
  if (!dots.length) return;
  const limits = range(dots.flatMap(([first, kept]) => [first, kept]), 0.02);
  const [x, y] = [scale(limits, 84, canvas.width - 30), scale(limits, canvas.height - 62, 16)];
  context.font = "21px system-ui, sans-serif";
  context.fillStyle = context.strokeStyle = "#868d95";
  context.stroke(new Path2D(`M${x(limits[0])} ${y(limits[1])} V${y(limits[0])} H${x(limits[1])} M${x(limits[0])} ${y(limits[0])} L${x(limits[1])} ${y(limits[1])}`));
  for (const limit of limits) {
    context.textAlign = "right";
    context.fillText(limit.toFixed(2), 74, y(limit) + 7);
    context.textAlign = "center";
    context.fillText(limit.toFixed(2), x(limit), canvas.height - 34);
  }
  context.fillText("score of the first take", (84 + canvas.width - 30) / 2, canvas.height - 14);
  context.fillText("kept", 46, canvas.height / 2 - 16);
  for (const [first, kept, isFlagged] of dots) {
    context.fillStyle = isFlagged ? "#d8433acc" : "#2b8caba0";
    context.beginPath();
    context.arc(x(first), y(kept), dots.length > 500 ? 3 : 6, 0, 2 * Math.PI);
    context.fill();
  }
}

function plotSlices(voice, height) {
  const [width, bottom] = [820, height - 20];
  const x = scale([0, voice.seconds], 48, width - 20);
  const limits = range(voice.slices.length ? voice.slices.map((slice) => slice.similarity) : [0], 0.02);
  const y = scale(limits, bottom, 22);
  const priorY = scale(range(voice.priors.map(([, prior]) => prior), 0.05), bottom, 22);
  const maxWins = Math.max(1, ...voice.slices.map((slice) => slice.wins));
  const dot = (slice) =>
    element(
      "circle",
      { cx: x(slice.start), cy: y(slice.similarity), r: 3 + 5 * Math.sqrt(slice.wins / maxWins), class: slice.wins ? "won" : "" },
      element("title", {}, `${minutesSeconds(slice.start)}: ${fixed(slice.similarity)} over ${counted(slice.takes, "take")}; kept for ${counted(slice.wins, "line")}`),
    );
  return element(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Slices of ${voiceLabel(voice)}` },
    element("text", { x: 48, y: 13 }, voiceLabel(voice)),
    element("line", { class: "axis", x1: x(0), x2: x(voice.seconds), y1: bottom, y2: bottom }),
    ...[0, 0.25, 0.5, 0.75, 1].map((share) => element("text", { x: x(share * voice.seconds), y: height - 4, "text-anchor": "middle" }, minutesSeconds(share * voice.seconds))),
    ...limits.map((limit) => element("text", { x: 40, y: y(limit) + 4, "text-anchor": "end" }, fixed(limit))),
    element("polyline", { points: voice.priors.map(([start, prior]) => `${x(start)},${priorY(prior)}`).join(" ") }),
    ...voice.slices.map(dot),
  );
}

function showOverview() {
  const isChosen = (each) => !byId("voice").value || voiceLabel(each) === byId("voice").value;
  const voices = run.voices.filter(isChosen).slice(0, MAX_PLOTS);
  plotGains(lines.filter(isChosen));
  byId("slices").replaceChildren(...voices.map((voice) => plotSlices(voice, voices.length > 1 ? 116 : 220)));
  const row = (cell, texts) => element("tr", {}, ...texts.map((text) => element(cell, {}, element("bdi", {}, text))));
  const change = (total, name, format = fixed) => `${format(total[`first_${name}`])} → ${format(total[name])}`;
  const isRated = run.totals.some((total) => total.quality != null);
  byId("totals").replaceChildren(
    row("th", ["first take → kept take", "lines", "flagged", "length", "speaker similarity", "held out", "CER", ...(isRated ? ["quality"] : []), "score"]),
    ...run.totals.filter(isChosen).map((total) =>
      row("td", [
        voiceLabel(total),
        total.files.toLocaleString("en"),
        total.flagged.toLocaleString("en"),
        minutesSeconds(total.seconds),
        change(total, "similarity"),
        change(total, "similarity_heldout"),
        change(total, "cer", percent),
        ...(isRated ? [change(total, "quality", mos)] : []),
        change(total, "score"),
      ]),
    ),
  );
}

const missing = lines.filter((line) => !line.takes.length).length;
document.title = `${run.title} · besttake`;
byId("title").textContent = run.title;
byId("counts").textContent =
  `${counted(lines.length, "line")}, ${lines.filter((line) => line.flags.length).length.toLocaleString("en")} flagged` +
  `${missing ? `, ${missing} with no audio` : ""}. Marked words are where the transcript differs from the text.`;
byId("audit").append(...run.gains.map((sentence) => element("p", {}, sentence)));
byId("voice").append(new Option("All voices", ""), ...run.voices.map((voice) => new Option(voiceLabel(voice), voiceLabel(voice))));
byId("voice").hidden = run.voices.length < 2;
byId("voice").addEventListener("input", showOverview);
for (const id of ["search", "voice", "order", "flagged"]) byId(id).addEventListener("input", filterLines);
byId("all-lines").addEventListener("click", filterLines);
byId("more").addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "400px" }).observe(byId("more"));
showOverview();
showMissedWords(run.missed);
filterLines();
