// Draws the timeline and the list of events. Both render only what is in view,
// and text from the input is only ever set as text.
"use strict";
(() => {
  const $ = (id) => document.getElementById(id);
  const data = JSON.parse($("data").textContent);
  const {rows, texts} = data;
  const [AT, WARNING, COUNT, REASON, OBJECT, MESSAGE, FILE, STRIDE] = [0, 1, 2, 3, 4, 5, 6, 7];
  const [LANE, ROW, OVERVIEW, AXIS, MARGIN] = [22, 26, 74, 26, 16];
  const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];

  // A row is known by its offset in data.rows.
  const all = Array.from({length: rows.length / STRIDE}, (_, i) => i * STRIDE).sort((a, b) => rows[a + AT] - rows[b + AT] || b - a);
  const isAge = (t) => t !== 0 && t <= data.zero;
  const onAxis = (t) => t !== 0 && data.axis !== "elapsed" && isAge(t) === (data.axis === "ages");
  const dated = all.filter((r) => onAxis(rows[r + AT]));

  // The whole view is that of the events, as conditions can be years older.
  let [first, last] = [Infinity, -Infinity];
  const extend = (t) => { first = Math.min(first, t); last = Math.max(last, t); };
  for (const r of dated) extend(rows[r + AT]);
  for (const lane of data.lanes) {
    for (const bar of lane.bars) {
      if (!dated.length || lane.group === "Phases" || bar.from > first - HOUR) extend(bar.from);
      if (!dated.length || bar.to > last) extend(bar.to);
    }
  }
  const hasChart = first <= last;
  const pad = Math.max((last - first) * 0.015, SECOND);
  const whole = {from: first - (data.axis === "elapsed" ? 0 : pad), to: last + pad};

  let view = {...whole};
  let matching = all, shown = all, lines = [], picked = -1, marker = null;
  let width = 0, gutter = 0, colors = {};

  function duration(ms) {
    const s = Math.round(ms / SECOND), two = (n) => String(Math.floor(n)).padStart(2, "0");
    if (s < 60) return `${s}s`;
    if (s < 3600) return `${Math.floor(s / 60)}m${s % 60 ? two(s % 60) + "s" : ""}`;
    if (s < 172800) return `${Math.floor(s / 3600)}h${s % 3600 ? two(s % 3600 / 60) + "m" : ""}`;
    return `${Math.floor(s / 86400)}d`;
  }
  const iso = (t) => new Date(t).toISOString().replace("T", " ");
  function when(t, from = 11, to = 19) {
    if (t === 0) return "";
    return isAge(t) ? `${duration(data.zero - t)} ago` : iso(t).slice(from, to);
  }
  const axisLabel = (t, from, to) => data.axis === "elapsed" ? duration(t) : data.axis === "ages" && t >= data.zero ? "now" : when(t, from, to);
  const x = (t) => gutter + (t - view.from) / (view.to - view.from) * (width - gutter - MARGIN);
  const timeAt = (px) => view.from + (px - gutter) / (width - gutter - MARGIN) * (view.to - view.from);

  function ticks() {
    const steps = [1, 2, 5, 10, 30].map((n) => n * SECOND)
      .concat([1, 2, 5, 10, 30].map((n) => n * MINUTE), [1, 2, 6, 12].map((n) => n * HOUR), [1, 2, 7, 30, 180, 730].map((n) => n * DAY));
    const least = (view.to - view.from) / Math.max((width - gutter) / 90, 1);
    const step = steps.find((s) => s >= least) || least;
    const [from, to] = step >= DAY ? [0, 10] : step >= 6 * HOUR ? [5, 16] : step >= MINUTE ? [11, 16] : [11, 19];
    const found = [];
    for (let t = Math.ceil(view.from / step) * step; t <= view.to; t += step) found.push({px: Math.round(x(t)), label: axisLabel(t, from, to)});
    return found;
  }

  function context(canvas, height) {
    const scale = window.devicePixelRatio;
    Object.assign(canvas, {width: width * scale, height: height * scale});
    Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
    const c = canvas.getContext("2d");
    c.scale(scale, scale);
    return Object.assign(c, {textBaseline: "middle", font: `12px ${colors.sans}`});
  }
  function fill(c, color, ...rect) {
    c.fillStyle = colors[color];
    c.fillRect(...rect);
  }
  function write(c, color, text, left, middle, room) {
    let n = Math.min(text.length, Math.ceil(room / 3));
    const cut = () => n < text.length ? `${text.slice(0, n)}…` : text;
    while (n > 0 && c.measureText(cut()).width > room) n -= Math.ceil(n / 20);
    c.fillStyle = colors[color];
    if (n > 2 || n === text.length) c.fillText(cut(), left, middle);
  }
  function drawMarker(c, top, height) {
    if (marker !== null && marker >= view.from && marker <= view.to) fill(c, "ink", Math.round(x(marker)), top, 1, height);
  }

  function drawOverview() {
    const height = dated.length ? OVERVIEW : AXIS + 2;
    const c = context($("overview"), height);
    c.textAlign = "center";
    for (const tick of ticks()) {
      fill(c, "line", tick.px, AXIS - 4, 1, height);
      if (tick.px < width - 2 * MARGIN) write(c, "dim", tick.label, tick.px, AXIS / 2, 90);
    }
    c.textAlign = "left";
    if (data.axis === "clock") write(c, "dim", iso(view.from).slice(0, 10), MARGIN, AXIS / 2, gutter - 3 * MARGIN);
    fill(c, "line", 0, height - 1, width, 1);
    if (!dated.length) return;

    const bin = 4, counts = [[], []];
    for (const r of shown) {
      if (!onAxis(rows[r + AT])) continue;
      const i = Math.floor(x(rows[r + AT]) / bin);
      counts[0][i] = (counts[0][i] || 0) + 1;
      if (rows[r + WARNING]) counts[1][i] = (counts[1][i] || 0) + 1;
    }
    const most = counts[0].reduce((a, b) => Math.max(a, b), 1);
    counts.forEach((series, warning) => series.forEach((n, i) => {
      const tall = Math.max(3, Math.sqrt(n / most) * (height - AXIS - 6));
      c.globalAlpha = warning ? 1 : 0.45;
      fill(c, warning ? "warn" : "idle", i * bin, height - 1 - tall, bin - 1, tall);
    }));
    c.globalAlpha = 1;
    write(c, "ink", "Events, with warnings in amber", MARGIN, (AXIS + height) / 2, gutter - 2 * MARGIN);
    drawMarker(c, AXIS - 4, height);
  }

  const extent = (bar) => {
    const left = Math.max(x(bar.from), gutter);
    return [left, Math.max(Math.min(x(bar.to), width - MARGIN) - left - 1, 3)];
  };
  const inView = (bar) => bar.to >= view.from && bar.from <= view.to;

  function drawBar(c, bar, top, alone) {
    const [left, wide] = extent(bar), tall = LANE - 6;
    const beside = alone && c.measureText(bar.label).width > wide - 10;
    if (beside) write(c, "ink", bar.label, left + wide + 6, top + tall / 2 + 0.5, width - left - wide - 8);
    if (wide < 6) return fill(c, bar.tone, left, top, wide, tall);
    c.save();
    c.beginPath();
    c.roundRect(left, top, wide, tall, 3);
    c.clip();
    fill(c, bar.tone, left, top, wide, tall);
    if (bar.estimated) {
      c.beginPath();
      for (let px = left - tall; px < left + wide; px += 7) {
        c.moveTo(px, top + tall);
        c.lineTo(px + tall, top);
      }
      Object.assign(c, {strokeStyle: colors.card, globalAlpha: 0.22, lineWidth: 2}).stroke();
    }
    c.restore();
    const label = wide < 70 ? bar.label.replace(/^revision /, "") : bar.label;
    if (wide > 9 && !beside) write(c, "on-bar", label, left + Math.min(6, wide / 2 - 3), top + tall / 2 + 0.5, Math.max(wide - 10, 8));
  }

  function drawLanes() {
    $("lanes-room").style.height = `${lines.length ? lines.length * LANE + 8 : 0}px`;
    $("bars").hidden = !lines.length;
    const height = Math.min(lines.length * LANE + 8, Math.floor(window.innerHeight * 0.6));
    const c = context($("bars"), height), scrolled = $("lanes").scrollTop;
    for (const tick of ticks()) fill(c, "line", tick.px, 0, 1, height);
    for (let i = Math.floor(scrolled / LANE); i < lines.length && i * LANE < scrolled + height; i++) {
      const {heading, lane} = lines[i], top = i * LANE - scrolled + 4;
      c.font = `${heading ? 600 : 400} 12px ${colors.sans}`;
      if (heading) {
        write(c, "ink", heading, MARGIN, top + LANE / 2, width);
        continue;
      }
      write(c, "dim", lane.name, MARGIN + 10, top + LANE / 2, gutter - 2 * MARGIN - 10);
      c.font = `500 11px ${colors.sans}`;
      // Of bars that share a pixel, one of each tone is enough.
      let drawn = "";
      for (const bar of lane.bars.filter(inView)) {
        const key = extent(bar).map(Math.round) + bar.tone;
        if (key !== drawn) drawBar(c, bar, top + 3, lane.bars.length === 1);
        drawn = key;
      }
    }
    drawMarker(c, 0, height);
  }

  function element(tag, className, ...children) {
    const e = Object.assign(document.createElement(tag), {className});
    e.append(...children);
    return e;
  }

  function drawList() {
    $("list-room").style.height = `${shown.length * ROW}px`;
    const start = Math.floor($("list").scrollTop / ROW), manyDays = !(view.to - view.from < DAY) || data.axis === "elapsed";
    $("rows").style.transform = `translateY(${start * ROW}px)`;
    $("rows").replaceChildren(...shown.slice(start, start + 14).map((r) => {
      const times = rows[r + COUNT] > 1 ? ` ×${rows[r + COUNT]}` : "";
      const cells = [when(rows[r + AT], manyDays ? 5 : 11), texts[rows[r + REASON]] + times, texts[rows[r + OBJECT]].replace(/^openshift-.*\//, "…/"), texts[rows[r + MESSAGE]]];
      const row = element("div", `row${rows[r + WARNING] ? " warning" : ""}${r === picked ? " picked" : ""}`, ...cells.map((cell) => element("span", "", cell)));
      row.onclick = () => pick(r);
      return row;
    }));
    const omitted = data.omitted ? `; ${data.omitted.toLocaleString("en")} older ones are not on this page` : "";
    $("count").textContent = `${shown.length.toLocaleString("en")} of ${all.length.toLocaleString("en")}${omitted}`;
  }

  function draw() {
    width = $("lanes").clientWidth;
    gutter = Math.min(280, width * 0.35);
    if (hasChart) {
      drawOverview();
      drawLanes();
    }
    drawList();
  }

  function zoom(from, to) {
    if (hasChart) {
      const span = Math.min(Math.max(to - from, 5 * SECOND), whole.to - whole.from);
      from = Math.min(Math.max((from + to - span) / 2, whole.from), whole.to - span);
      view = {from, to: from + span};
    }
    const isWhole = !hasChart || data.axis === "elapsed" || view.to - view.from > whole.to - whole.from - 1;
    shown = isWhole ? matching : matching.filter((r) => rows[r + AT] >= view.from && rows[r + AT] <= view.to);
    draw();
  }
  // Zooming closes in on the marked moment, or else on the middle of what is listed.
  function focus() {
    const t = marker ?? rows[shown[shown.length >> 1] + AT];
    return t >= view.from && t <= view.to ? t : (view.from + view.to) / 2;
  }
  const scale = (factor, t = focus()) => zoom(t - (t - view.from) * factor, t + (view.to - t) * factor);
  const move = (share) => zoom(view.from + (view.to - view.from) * share, view.to + (view.to - view.from) * share);

  let lowered;
  // Every word must be found, and none that starts with a minus.
  function filter() {
    const words = $("filter").value.toLowerCase().split(/\s+/).filter((w) => w && w !== "-")
      .map((w) => ({wanted: w[0] !== "-", text: w.replace(/^-/, "")}));
    if (words.length) lowered ??= texts.map((t) => t.toLowerCase());
    matching = $("warnings").checked ? all.filter((r) => rows[r + WARNING]) : all;
    for (const {wanted, text} of words) {
      const has = lowered.map((t) => t.includes(text));
      matching = matching.filter((r) => (has[rows[r + REASON]] || has[rows[r + OBJECT]] || has[rows[r + MESSAGE]]) === wanted);
    }
    const groups = new Map();
    for (const lane of data.lanes) {
      const name = `${lane.group} ${lane.name}`.toLowerCase();
      if (!words.every((w) => name.includes(w.text) === w.wanted)) continue;
      if (!groups.has(lane.group)) groups.set(lane.group, [{heading: lane.group}]);
      groups.get(lane.group).push({lane});
    }
    lines = [...groups.values()].flat();
    $("list").scrollTop = $("lanes").scrollTop = 0;
    zoom(view.from, view.to);
  }

  function pick(r) {
    picked = r;
    marker = onAxis(rows[r + AT]) ? rows[r + AT] : null;
    $("detail").hidden = false;
    $("detail").firstChild.textContent = texts[rows[r + MESSAGE]];
    $("detail").lastChild.replaceChildren(...[texts[rows[r + FILE]], when(rows[r + AT], 0), texts[rows[r + OBJECT]]].map((t) => element("span", "", t)));
    const list = $("list"), top = shown.indexOf(r) * ROW;
    if (top < list.scrollTop || top + ROW > list.scrollTop + list.clientHeight) list.scrollTop = top - 2 * ROW;
    draw();
  }

  // Evidence leads to its row in the list, or at least to its moment.
  const links = [...document.querySelectorAll("[data-message]")];
  const rowsByMessage = new Map(links.map((b) => [b.dataset.message, []]));
  for (const r of all) rowsByMessage.get(texts[rows[r + MESSAGE]])?.push(r);
  for (const button of links) {
    const {message, about} = button.dataset;
    const row = rowsByMessage.get(message).findLast((r) =>
      (!about || texts[rows[r + OBJECT]] === about) && (button.dataset.at === "0" || rows[r + AT] === Number(button.dataset.at)));
    const at = row === undefined ? Number(button.dataset.at) : rows[row + AT];
    const placed = onAxis(at) && at >= whole.from && at <= whole.to;
    button.hidden = row === undefined && !placed;
    button.onclick = () => {
      $("filter").value = "";
      $("warnings").checked = false;
      marker = placed ? at : null;
      filter();
      if (placed) zoom(at - 3 * MINUTE, at + 3 * MINUTE); else zoom(whole.from, whole.to);
      if (row !== undefined) pick(row);
      $(placed ? "explore" : "events").scrollIntoView();
    };
  }
  for (const remedy of document.querySelectorAll(".remedy")) {
    remedy.replaceChildren(...remedy.textContent.split("`").map((part, i) => i % 2 ? element("code", "", part) : part));
  }

  const pointerX = (e) => Math.min(Math.max(e.clientX - $("overview").getBoundingClientRect().left, gutter), width - MARGIN);
  function showTip(e) {
    const box = $("bars").getBoundingClientRect(), px = e.clientX - box.left;
    const lane = e.target === $("bars") && lines[Math.floor((e.clientY - box.top + $("lanes").scrollTop - 4) / LANE)]?.lane;
    const bar = lane && lane.bars.findLast((b) => inView(b) && px >= extent(b)[0] - 1 && px <= extent(b)[0] + extent(b)[1] + 1);
    const tip = $("tip");
    tip.hidden = !bar && !(lane && px < gutter);
    if (tip.hidden) return;
    const about = bar?.estimated ? "~" : "";
    tip.textContent = !bar ? lane.name :
      `${lane.name}: ${bar.label}\n${about}${axisLabel(bar.from)} to ${about}${axisLabel(bar.to)} (${duration(bar.to - bar.from)})\n${bar.detail.slice(0, 400)}`;
    tip.style.left = `${Math.max(0, Math.min(e.clientX + 12, window.innerWidth - 480))}px`;
    tip.style.top = `${Math.min(e.clientY + 16, window.innerHeight - tip.offsetHeight - 8)}px`;
  }

  let dragFrom = null;
  for (const canvas of [$("overview"), $("bars")]) {
    canvas.onpointerdown = (e) => {
      dragFrom = pointerX(e);
      canvas.setPointerCapture(e.pointerId);
    };
    canvas.onpointermove = (e) => {
      showTip(e);
      if (dragFrom === null) return;
      $("selection").hidden = false;
      Object.assign($("selection").style, {left: `${Math.min(dragFrom, pointerX(e))}px`, width: `${Math.abs(pointerX(e) - dragFrom)}px`});
    };
    canvas.onpointerup = (e) => {
      if (dragFrom !== null && Math.abs(pointerX(e) - dragFrom) > 4) zoom(timeAt(Math.min(dragFrom, pointerX(e))), timeAt(Math.max(dragFrom, pointerX(e))));
    };
    canvas.onlostpointercapture = () => { dragFrom = null; $("selection").hidden = true; };
    canvas.onpointerleave = () => { $("tip").hidden = true; };
    canvas.ondblclick = () => zoom(whole.from, whole.to);
    canvas.addEventListener("wheel", (e) => {
      if (e.ctrlKey || e.metaKey) scale(Math.exp(e.deltaY / 300), timeAt(pointerX(e)));
      else if (e.shiftKey || Math.abs(e.deltaX) > Math.abs(e.deltaY)) move((e.deltaX || e.deltaY) / width);
      else return;
      e.preventDefault();
    }, {passive: false});
  }
  $("lanes").onkeydown = (e) => ({"ArrowLeft": () => move(-0.2), "ArrowRight": () => move(0.2), "+": () => scale(0.5), "-": () => scale(2)})[e.key]?.();
  $("list").onkeydown = (e) => {
    const next = shown[shown.indexOf(picked) + {ArrowDown: 1, ArrowUp: -1}[e.key]];
    if (next === undefined) return;
    e.preventDefault();
    pick(next);
  };
  $("zoom-in").onclick = () => scale(0.5);
  $("zoom-out").onclick = () => scale(2);
  $("zoom-reset").onclick = () => zoom(whole.from, whole.to);
  $("filter").oninput = $("warnings").onchange = filter;
  $("lanes").onscroll = drawLanes;
  $("list").onscroll = drawList;

  function readColors() {
    const style = getComputedStyle(document.documentElement);
    const names = ["card", "ink", "dim", "line", "busy", "other", "good", "warn", "bad", "idle", "on-bar", "sans"];
    colors = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }
  window.matchMedia("(prefers-color-scheme: dark)").onchange = () => { readColors(); draw(); };
  $("explore").hidden = !hasChart && !all.length;
  $("chart").hidden = !hasChart;
  const bars = data.lanes.flatMap((lane) => lane.bars);
  for (const key of document.querySelectorAll(".legend span:not(.hint)")) {
    key.hidden = !bars.some((bar) => key.className === "estimated" ? bar.estimated : bar.tone === key.className);
  }
  $("events").hidden = !all.length;
  readColors();
  filter();
  window.onresize = draw;
  new ResizeObserver(() => { if ($("lanes").clientWidth !== width) draw(); }).observe($("lanes"));
})();
