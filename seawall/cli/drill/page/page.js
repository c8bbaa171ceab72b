// Joins the links, the search box, the map and the panel. The address says what is chosen.
(() => {
  const byId = (id) => document.getElementById(id);
  const MOST_MATCHES = 50;
  // Where the keyboard goes back to when the panel is closed.
  let opener = byId("viewport");
  document.documentElement.classList.add("has-script");

  function choose(anchor, { isFromMap = false } = {}) {
    const found = panel.all.get(anchor);
    const { chosen = [], lit = { parts: [], arrows: [] } } = found ?? {};
    byId("gone").hidden = true;
    panel.show(found);
    map.markMatches([]);
    map.pickOut(chosen, lit);
    if (!found) return;
    if (!isFromMap) byId("map").scrollIntoView();
    map.bringIntoView(chosen, lit.parts, { isInView: isFromMap });
    byId("panel").focus({ preventScroll: true });
  }

  function go(anchor, options) {
    if (location.hash !== `#${anchor}`) history.pushState(null, "", `#${anchor}`);
    choose(anchor, options);
  }

  function close() {
    go("map");
    opener.focus();
  }

  function reveal(target) {
    for (let fold = target; fold; fold = fold.parentElement) {
      if (fold.tagName === "DETAILS") fold.open = true;
    }
    target.scrollIntoView();
  }

  function follow() {
    const anchor = location.hash.slice(1);
    const isChoice = panel.all.has(anchor) || !anchor || anchor === "map";
    byId("gone").hidden = isChoice || Boolean(byId(anchor));
    if (isChoice) choose(anchor);
    else reveal(byId(anchor) ?? byId("gone"));
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const anchor = link?.getAttribute("href").slice(1);
    if (!event.target.closest(".search input")) byId("matches").hidden = true;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (link.matches(".close")) {
      event.preventDefault();
      close();
    } else if (panel.all.has(anchor)) {
      event.preventDefault();
      if (link.closest(".search")) opener = byId("search");
      else if (link.closest("#drawing, #start")) opener = link;
      go(anchor, { isFromMap: Boolean(link.closest("#drawing")) });
    }
  });
  addEventListener("hashchange", follow);

  function search() {
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const has = (text) => words.every((word) => text.toLowerCase().includes(word));
    const panels = words.length ? [...panel.all.values()] : [];
    const isWhole = (title) => `/${title.toLowerCase()}`.endsWith(`/${words.join(" ")}`);
    const rank = ({ title }) => (isWhole(title) ? 0 : has(title) ? title.length : Infinity);
    const matches = panels.filter(({ title, about }) => has(`${title} ${about}`));
    matches.sort((first, second) => rank(first) - rank(second) || 0);
    const lines = matches.slice(0, MOST_MATCHES).map(({ title, anchor, about }) =>
      panel.line({ text: title, anchor, note: about }),
    );
    const more = matches.length > MOST_MATCHES ? `, of which ${MOST_MATCHES} are listed` : "";
    byId("matches").querySelector("p").textContent = `${matches.length} found${more}`;
    byId("matches").querySelector("ul").replaceChildren(...lines);
    byId("matches").hidden = !words.length;
    map.markMatches(matches.map(({ anchor }) => anchor));
  }
  byId("search").addEventListener("input", search);
  byId("search").parentElement.addEventListener("keydown", (event) => {
    const stops = [byId("search"), ...byId("matches").querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      byId("matches").hidden = !byId("search").value;
      stops[stops.indexOf(event.target) + step]?.focus();
    }
    if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    if (!byId("matches").hidden) {
      byId("matches").hidden = true;
      byId("search").focus();
    } else if (!byId("chosen").hidden && event.target.closest("#map")) {
      close();
    }
  });
  // The list of matches would else cover what has the focus.
  document.addEventListener("focusin", (event) => {
    if (!event.target.closest?.(".search")) byId("matches").hidden = true;
  });

  for (const button of document.querySelectorAll(".copy")) {
    button.addEventListener("click", async () => {
      const fix = button.parentElement.querySelector(".fix");
      // The selection is there to copy by hand if the browser keeps its clipboard from the page.
      getSelection().selectAllChildren(fix);
      await navigator.clipboard.writeText(fix.textContent);
      button.textContent = "Copied";
    });
    button.addEventListener("blur", () => (button.textContent = "Copy"));
  }

  addEventListener("beforeprint", () => {
    const closed = document.querySelectorAll("details:not([open])");
    for (const fold of closed) fold.open = true;
    addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
  });

  map.open();
  follow();
  addEventListener("load", () => location.hash && follow());
})();
