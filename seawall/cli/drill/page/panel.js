// Shows what the drill worked out for one part. Text goes in as text, and never as markup.
const panel = (() => {
  // sharing.py describes this table.
  const table = JSON.parse(document.getElementById("panels").textContent);
  const values = [];
  for (const row of table) {
    if (!Array.isArray(row)) {
      values.push(row);
      continue;
    }
    const [fields, ...items] = row.map((number) => values[number]);
    values.push(fields ? Object.fromEntries(fields.map((name, at) => [name, items[at]])) : items);
  }
  const all = new Map(values.at(-1).map((found) => [found.anchor, found]));

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean));
    return made;
  }

  const link = (text, anchor) => (anchor ? element("a", { href: `#${anchor}` }, text) : text);

  function line({ text, anchor, note, tone = "" }) {
    if (!anchor) return element("li", { className: tone }, text);
    return element("li", {}, link(text, anchor), note && element("small", { className: tone }, note));
  }

  function path(stops) {
    const words = stops.flatMap(({ name, anchor, is_inferred }, number) => [
      number > 0 && " \u2192 ",
      link(name, anchor),
      is_inferred && " (inferred)",
    ]);
    return element("p", { className: "path" }, ...words);
  }

  function event({ when, source, text, kind, start, length }, hasScale) {
    const bar = element("i", { className: `is-${kind}` });
    Object.assign(bar.style, { left: `${start}%`, width: `${length}%` });
    const words = [element("time", {}, when), " ", element("b", {}, source), ` ${text}`];
    return element("li", {}, ...words, hasScale && element("div", { className: "track" }, bar));
  }

  function timeline({ ticks, events, outage: [down, up] }) {
    const scale = ticks.length > 0 && ticks.map((tick) => element("span", {}, tick));
    return element(
      "div",
      { className: "timeline", style: `--down: ${down}%; --up: ${up}%` },
      scale && element("div", { className: "ticks", ariaHidden: "true" }, ...scale),
      element("ol", { ariaLabel: "Timeline" }, ...events.map((found) => event(found, scale))),
    );
  }

  function story(told) {
    const standing = element("span", { className: told.tone }, told.standing);
    return element(
      "details",
      { className: "story" },
      element("summary", {}, element("b", {}, told.title), " ", standing),
      told.path.length > 0 && path(told.path),
      ...told.sentences.map((sentence) => element("p", {}, sentence)),
      told.timeline.events.length > 0 && timeline(told.timeline),
    );
  }

  function section({ heading, lines, stories, is_minor }) {
    const title = element("h4", { className: is_minor ? "minor" : "" }, heading);
    return element("div", {}, title, element("ul", {}, ...lines.map(line)), ...stories.map(story));
  }

  // With no argument, goes back to what the panel starts with.
  function show(found) {
    const chosen = document.getElementById("chosen");
    chosen.hidden = !found;
    document.getElementById("start").hidden = Boolean(found);
    if (!found) return;
    chosen.replaceChildren(
      element("a", { className: "close", href: "#map" }, "Close"),
      element("h3", {}, found.title),
      element("p", { className: "quiet" }, found.about),
      ...found.sections.map(section),
    );
    const first = chosen.querySelector(".story:has(.fails)") ?? chosen.querySelector(".story");
    if (first) first.open = true;
    chosen.parentElement.scrollTop = 0;
  }

  return { all, line, show };
})();
