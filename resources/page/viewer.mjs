// Pans, zooms and searches the pictures of one model, or of two side by side. Names only ever become text nodes.

/**
 * A subject is a node, or a card that is no node. Its title, its name and its rows (key, value, note, key, ...) are
 * indices of `texts`. A group also has the node by which it is found at other levels.
 * @typedef {[title: number, name: number, rows: number[], anchor?: number]} Subject
 * @typedef {{box: number[], subject: number, holds?: number[]}} Card
 * @typedef {{cards: Card[], cardOfNode: number[], mainSize: number[], firstCard: number}} Picture
 * @typedef {{title: string, texts: string[], subjects: Subject[], pictures: (Picture | null)[],
 *            twins: [number, number][], faults: number[]}} Model
 */

const LEGIBLE_ZOOM = 0.6;
const ZOOM_STEP = 1.3;
// The cards were measured for Inter. Where that is missing, a font that is no wider must stand in.
const PICTURE_STYLE = `svg { display: block; overflow: visible }
  text { font-family: Inter, Arial, "Liberation Sans", sans-serif !important; text-rendering: geometricPrecision }`;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {{models: Model[], level: number, notice: string}} */
const data = JSON.parse(byId("models").textContent ?? "");
const prefersDark = matchMedia("screen and (prefers-color-scheme: dark)");
const fillsPage = document.body.classList.contains("only-viewer");

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className ? { className } : {});
  made.append(...children);
  return made;
}

/** @param {() => void} onclick @param {(Node | string)[]} children */
const button = (onclick, ...children) => Object.assign(element("button", "", ...children), { onclick });

/** Lines around some cards, over the picture. */
class Outlines {
  svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  path = this.svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "path"));

  /** @param {string} className @param {number} gap */
  constructor(className, gap) {
    this.path.classList.add(className);
    this.gap = gap;
  }

  /** @param {(Card | undefined)[]} cards */
  surround(cards) {
    const { gap } = this;
    const boxes = [...new Set(cards)].flatMap((card) => (card ? [card.box] : []));
    const around = boxes.map(([x, y, w, h]) => `M${x - gap} ${y - gap}h${w + 2 * gap}v${h + 2 * gap}H${x - gap}z`);
    this.path.setAttribute("d", around.join(""));
  }
}

/** One model: its picture, and the details of what is selected. */
class Pane {
  level = 0;
  x = 0;
  y = 0;
  zoom = 1;
  selected = -1;
  /** @type {number[]} */
  matches = [];
  drawing = element("div", "drawing").attachShadow({ mode: "open" });
  matchLines = new Outlines("matches", 4);
  selectionLine = new Outlines("selection", 1);
  stage = element("div", "stage", this.drawing.host, this.matchLines.svg, this.selectionLine.svg);
  view = Object.assign(element("div", "view", this.stage), { tabIndex: 0 });
  details = element("aside", "");

  /** @param {Model} model @param {HTMLTemplateElement[]} templates For each level: an SVG for each theme. */
  constructor(model, templates) {
    this.model = model;
    this.templates = templates;
    this.twins = new Map(model.twins);
    /** For each level: the cards by their own subjects. */
    this.ownCards = model.pictures.map((picture) => new Map(picture?.cards.map((card) => [card.subject, card])));
    byId("panes").append(element("div", "pane", element("div", "title", model.title), this.view, this.details));
    this.listenToPointer();
    this.listenToKeys();
  }

  get picture() {
    return /** @type {Picture} */ (this.model.pictures[this.level]);
  }

  /** The card that is or holds a subject. @param {number} subject */
  cardOf(subject, level = this.level) {
    const picture = this.model.pictures[level];
    return this.ownCards[level].get(subject) ?? picture?.cards[picture.cardOfNode[this.model.subjects[subject]?.[3] ?? subject]];
  }

  /** The present level if it has the subject's own card; or one that does; or the closest that holds it. */
  levelFor(/** @type {number} */ subject) {
    const own = [this.level, 0, 1, 2].find((level) => this.ownCards[level].has(subject));
    return own ?? [2, 1, 0].find((level) => this.cardOf(subject, level)) ?? this.level;
  }

  /** Stays at the selection, or else at what is in the middle. @param {number} level */
  showLevel(level) {
    const isFirst = !this.drawing.firstChild;
    const kept = this.selected >= 0 || isFirst || this.showsAll() ? this.selected : this.middleSubject();
    while (!this.model.pictures[level]) level--;
    if (level === this.level && !isFirst) return;
    this.level = level;
    this.draw();
    this.select(this.selected);
    this.matchLines.surround(this.matches.map((subject) => this.cardOf(subject)));
    const [width, height] = this.picture.mainSize;
    if (this.zoomToFit(width, height) >= LEGIBLE_ZOOM) this.fit(width, height);
    else this.centreOn(this.cardOf(kept) ?? this.picture.cards[this.picture.firstCard], 1);
    this.reveal(kept);
  }

  draw() {
    const themed = this.templates[this.level].content.children;
    const svg = themed[prefersDark.matches ? themed.length - 1 : 0];
    this.drawing.replaceChildren(element("style", "", PICTURE_STYLE), svg.cloneNode(true));
  }

  /** @param {number} x @param {number} y @param {number} zoom */
  place(x, y, zoom = this.zoom) {
    if (zoom !== this.zoom) {
      this.matchLines.path.style.strokeWidth = `${Math.max(5, 3 / zoom)}`;
      this.selectionLine.path.style.strokeWidth = `${Math.max(2.5, 2 / zoom)}`;
    }
    Object.assign(this, { x, y, zoom });
    this.stage.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${zoom})`;
  }

  /** With the bodies of loops and branches. */
  wholeSize() {
    const { width, height } = /** @type {SVGSVGElement} */ (this.drawing.lastChild).viewBox.baseVal;
    return { width, height };
  }

  zoomToFit(width = this.wholeSize().width, height = this.wholeSize().height) {
    return Math.min(this.view.clientWidth / width, this.view.clientHeight / height, fillsPage ? 1.2 : 1);
  }

  showsAll() {
    return this.zoom <= this.zoomToFit(...this.picture.mainSize);
  }

  fit(width = this.wholeSize().width, height = this.wholeSize().height) {
    const zoom = this.zoomToFit(width, height);
    this.place((this.view.clientWidth - width * zoom) / 2, (this.view.clientHeight - height * zoom) / 2, zoom);
  }

  /** The point of the view stays where it is. @param {number} factor */
  zoomBy(factor, x = this.view.clientWidth / 2, y = this.view.clientHeight / 2) {
    const zoom = Math.min(Math.max(this.zoom * factor, this.zoomToFit() / 2), 4);
    this.place(x - ((x - this.x) * zoom) / this.zoom, y - ((y - this.y) * zoom) / this.zoom, zoom);
  }

  /** As far as that leaves no room empty before the graph's start. @param {Card} card @param {number} zoom */
  centreOn({ box: [x, y, width, height] }, zoom) {
    const offset = (/** @type {number} */ room, /** @type {number} */ middle, /** @type {number} */ length) =>
      Math.min(room / 2 - middle * zoom, Math.max(0, (room - length * zoom) / 2));
    const whole = this.wholeSize();
    const { clientWidth, clientHeight } = this.view;
    this.place(offset(clientWidth, x + width / 2, whole.width), offset(clientHeight, y + height / 2, whole.height), zoom);
  }

  /** Moves only if its card is out of sight or illegible. @param {number} subject */
  reveal(subject) {
    const card = this.cardOf(subject);
    if (!card) return;
    const [x, y, width, height] = card.box.map((length) => length * this.zoom);
    const isSeen = this.x + x >= 0 && this.y + y >= 0 && this.x + x + width <= this.view.clientWidth &&
      this.y + y + height <= this.view.clientHeight;
    if (!isSeen || this.zoom < LEGIBLE_ZOOM) this.centreOn(card, this.zoom < LEGIBLE_ZOOM ? 1 : this.zoom);
  }

  middleSubject() {
    const x = (this.view.clientWidth / 2 - this.x) / this.zoom;
    const y = (this.view.clientHeight / 2 - this.y) / this.zoom;
    const distance = (/** @type {Card} */ { box }) => Math.hypot(box[0] + box[2] / 2 - x, box[1] + box[3] / 2 - y);
    return this.picture.cards.reduce((best, card) => (distance(card) < distance(best) ? card : best)).subject;
  }

  /** @param {MouseEvent} event */
  subjectAt(event) {
    const { left, top } = this.stage.getBoundingClientRect();
    const [x, y] = [(event.clientX - left) / this.zoom, (event.clientY - top) / this.zoom];
    const isHit = (/** @type {Card} */ { box }) => x >= box[0] && y >= box[1] && x <= box[0] + box[2] && y <= box[1] + box[3];
    return this.picture.cards.find(isHit)?.subject ?? -1;
  }

  /** @param {number} subject -1 selects nothing. */
  select(subject) {
    this.selected = subject;
    this.selectionLine.surround([this.cardOf(subject)]);
    const hint = "Drag to pan, and turn the wheel to zoom. Click a card for its details, and double-click to look closer.";
    this.details.replaceChildren(...(subject < 0 ? [element("p", "hint", hint)] : this.describe(subject)));
    this.details.scrollTop = 0;
  }

  /** @param {number} subject */
  describe(subject) {
    const { texts, subjects } = this.model;
    const [title, name, rows] = subjects[subject];
    const list = element("dl", "");
    for (let i = 0; i < rows.length; i += 3) {
      const [key, value, note] = rows.slice(i, i + 3).map((text) => texts[text]);
      list.append(element("dt", "", key), element("dd", "", value, element("small", "", note)));
    }
    const held = (this.ownCards[this.level].get(subject)?.holds ?? []).map((node) =>
      button(() => goTo(this, node), texts[subjects[node][0]], element("small", "", texts[subjects[node][1]])));
    const heading = held.length > 0 ? [element("p", "hint", held.length < 100 ? "On this card" : "The first nodes on this card")] : [];
    return [element("h2", "", texts[title]), element("p", "", texts[name]), list, ...heading, ...held];
  }

  /** Marks the subjects whose title or name has each word. @param {string[]} words In lower case. */
  search(words) {
    const { texts, subjects } = this.model;
    this.matches = subjects.flatMap(([title, name], subject) => {
      const text = `${texts[title]} ${texts[name]}`.toLowerCase();
      return words.length > 0 && words.every((word) => text.includes(word)) ? [subject] : [];
    });
    this.matchLines.surround(this.matches.map((subject) => this.cardOf(subject)));
    return this.matches;
  }

  listenToPointer() {
    const { view } = this;
    let grip = { x: 0, y: 0, left: 0, top: 0, hasMoved: false };
    view.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      grip = { x: event.clientX, y: event.clientY, left: this.x, top: this.y, hasMoved: false };
      view.setPointerCapture(event.pointerId);
    });
    view.addEventListener("pointermove", (event) => {
      if (!view.hasPointerCapture(event.pointerId)) return void view.classList.toggle("on-card", this.subjectAt(event) >= 0);
      const [right, down] = [event.clientX - grip.x, event.clientY - grip.y];
      grip.hasMoved ||= Math.hypot(right, down) > 4;
      if (grip.hasMoved) this.place(grip.left + right, grip.top + down);
    });
    view.addEventListener("click", (event) => grip.hasMoved || choose(this, this.subjectAt(event)));
    view.addEventListener("dblclick", () => this.selected >= 0 && setLevel(Math.min(this.level + 1, 2)));
    view.addEventListener("wheel", (event) => {
      // A reader who only scrolls through a report must get past its graphs.
      if (!fillsPage && !event.ctrlKey && document.activeElement !== view) return;
      event.preventDefault();
      const { left, top } = view.getBoundingClientRect();
      const turned = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
      this.place(this.x - event.deltaX, this.y);
      this.zoomBy(ZOOM_STEP ** (-turned / 120), event.clientX - left, event.clientY - top);
    }, { passive: false });
  }

  listenToKeys() {
    const step = 80;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => this.place(this.x + step, this.y),
      ArrowRight: () => this.place(this.x - step, this.y),
      ArrowUp: () => this.place(this.x, this.y + step),
      ArrowDown: () => this.place(this.x, this.y - step),
      "+": () => this.zoomBy(ZOOM_STEP),
      "-": () => this.zoomBy(1 / ZOOM_STEP),
    };
    this.view.addEventListener("keydown", (event) => {
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }
}

byId("notice").textContent = data.notice;
const templates = [...byId("pictures").querySelectorAll("template")];
const panes = data.models.map((model, i) => new Pane(model, templates.slice(3 * i, 3 * i + 3)));
const levelButtons = [...byId("levels").querySelectorAll("button")];
const searchField = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {{pane: Pane, subject: number}[]} */
let found = [];
let current = -1;

/** A model that lacks the level shows the next coarser one. @param {number} level */
function setLevel(level) {
  for (const pane of panes) pane.showLevel(level);
  const shown = Math.max(...panes.map((pane) => pane.level));
  levelButtons.forEach((each, i) => each.setAttribute("aria-pressed", `${i === shown}`));
}

/** Selects a subject, and its twin in the other model. @param {Pane} pane @param {number} subject */
function choose(pane, subject) {
  pane.select(subject);
  for (const other of panes.filter((each) => each !== pane)) {
    other.select(pane.twins.get(subject) ?? -1);
    other.reveal(other.selected);
  }
}

/** @param {Pane} pane @param {number} subject */
function goTo(pane, subject) {
  setLevel(pane.levelFor(subject));
  choose(pane, subject);
  pane.reveal(subject);
}

/** @param {number} fault */
function showFault(fault) {
  for (const pane of panes) {
    pane.select(pane.model.faults[fault] ?? -1);
    pane.reveal(pane.selected);
  }
}

function search() {
  const words = searchField.value.toLowerCase().split(/\s+/).filter(Boolean);
  found = panes.flatMap((pane) => pane.search(words).map((subject) => ({ pane, subject })));
  current = -1;
  byId("count").textContent = words.length > 0 ? `${found.length} ${found.length === 1 ? "match" : "matches"}` : "";
  for (const id of ["previous", "next"]) byId(id).toggleAttribute("disabled", found.length === 0);
}

/** @param {1 | -1} direction */
function stepThroughMatches(direction) {
  if (found.length === 0) return;
  current = direction > 0 ? (current + 1) % found.length : (current > 0 ? current : found.length) - 1;
  byId("count").textContent = `${current + 1} of ${found.length}`;
  goTo(found[current].pane, found[current].subject);
}

levelButtons.forEach((each, level) => {
  each.disabled = !data.models.some((model) => model.pictures[level]);
  each.onclick = () => setLevel(level);
});
byId("zoom-in").onclick = () => panes.forEach((pane) => pane.zoomBy(ZOOM_STEP));
byId("zoom-out").onclick = () => panes.forEach((pane) => pane.zoomBy(1 / ZOOM_STEP));
byId("fit").onclick = () => panes.forEach((pane) => pane.fit());
byId("previous").onclick = () => stepThroughMatches(-1);
byId("next").onclick = () => stepThroughMatches(1);
searchField.oninput = search;
searchField.addEventListener("keydown", (event) => {
  if (event.key === "Enter") stepThroughMatches(event.shiftKey ? -1 : 1);
});
addEventListener("keydown", (event) => {
  if (!fillsPage || event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  searchField.focus();
  searchField.select();
});
prefersDark.onchange = () => panes.forEach((pane) => pane.draw());
document.querySelectorAll("section.fault").forEach((section, fault) => {
  const show = () => {
    showFault(fault);
    byId("viewer").scrollIntoView();
  };
  section.append(element("p", "", button(show, `Show fault ${fault + 1} in the graphs`)));
});
setLevel(data.level);
showFault(0);
