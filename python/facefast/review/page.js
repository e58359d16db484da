// The server holds the record and saves each change. This shows it, and sends the changes.

const WORDS = { doubt: "Doubtful: not hidden", hide: "Hidden", keep: "Kept visible", drop: "Not a face" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// The list of faces shows so many at a time: an hour of video may have ten thousand.
const PAGE = 100;

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const pressed = (id) => $(id).ariaPressed === "true";

let record, items, sheet;
let item = 0, frame = 0, faces = [], firstListed = 0;
// The chosen face's key, and a box that is still being placed: { key, box }.
let chosen = null, draft = null;
let changes = 0, queue = Promise.resolve(), waiting = 0;

const face = () => faces.find((own) => own.key === chosen);

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function say(text, failed = false) {
  $("status").textContent = text;
  $("status").className = failed ? "error" : "";
}

async function ask(path, options) {
  const answer = await fetch(path, options);
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

const address = (name, query) => `${name}?${new URLSearchParams(query)}`;
const send = (name, body = {}) => ask(name, { method: "POST", body: JSON.stringify(body) });

// Commands run one after another, so that each acts on what the one before it left on the screen.
function run(command) {
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(command)
    .catch((error) => say(`That failed: ${error.message}`, true))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
  return queue;
}

// The list of files

function label(index) {
  const { name, counts } = items[index];
  const parts = [[counts.doubt, "doubtful"], [counts.hide, "hidden"], [counts.keep, "kept"]];
  const text = parts.filter(([count]) => count).map((part) => part.join(" ")).join(", ");
  return [name, make("small", counts.doubt ? "doubt" : "", text || "nothing hidden")];
}

function point(list, index) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  list.children[index]?.setAttribute("aria-current", "true");
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

async function open(index, at, key) {
  const next = clamp(index, 0, items.length - 1);
  [faces, item, draft] = [await ask(address("faces", { item: next })), next, null];
  turnPage(0);
  point($("files"), item);
  $("clip").hidden = items[item].frames === 1;
  $("slider").max = items[item].frames - 1;
  $("extend").firstChild.textContent = $("clip").hidden ? "Move box" : "Extend to here";
  chosen = key ?? faces[0]?.key ?? null;
  await show(at ?? face()?.frame ?? 0);
}

// The list of faces. Their pictures load one at a time, and only in view.

const wanted = new Set();
let loading = false;

const watcher = new IntersectionObserver((sightings) => {
  for (const { target, isIntersecting } of sightings) {
    if (isIntersecting) wanted.add(target);
    else wanted.delete(target);
  }
  loadFaces();
});

async function loadFaces() {
  if (loading) return;
  loading = true;
  for (const row of wanted) {
    wanted.delete(row);
    watcher.unobserve(row);
    row.firstChild.src = row.dataset.picture;
    await row.firstChild.decode().catch(() => {});
  }
  loading = false;
}

function turnPage(first) {
  firstListed = first;
  $("faces").replaceChildren();
  watcher.disconnect();
  wanted.clear();
  listFaces();
}

function listFaces() {
  const later = faces.length - firstListed - PAGE;
  Object.assign($("earlier"), { hidden: !firstListed, textContent: `${firstListed} before these` });
  Object.assign($("later"), { hidden: later <= 0, textContent: `${later} after these` });
  faces.slice(firstListed, firstListed + PAGE).forEach((own, index) => {
    let row = $("faces").children[index];
    if (!row) {
      row = $("faces").appendChild(make("button", "", make("img", ""), ""));
      row.firstChild.alt = "";
      row.dataset.picture = address("face", { item, frame: own.frame, box: own.box });
      row.onclick = () => run(() => choose(firstListed + index));
      watcher.observe(row);
    }
    const span = items[item].frames > 1 ? `, frames ${own.first} to ${own.last}` : "";
    const details = make("small", "", `${Math.round(100 * own.confidence)}%${span}`);
    row.className = `row ${own.action}`;
    row.lastChild.replaceWith(make("span", "", WORDS[own.action], details));
  });
  const counts = (items[item].counts = {});
  for (const { action } of faces) counts[action] = (counts[action] ?? 0) + 1;
  $("files").children[item].replaceChildren(...label(item));
}

async function choose(index) {
  [chosen, draft] = [faces[index].key, null];
  await show(faces[index].frame);
  $("boxes").querySelector(".chosen")?.scrollIntoView({ block: "center", inline: "center" });
}

// Past the last face of a file comes the next file.
function step(by) {
  const index = faces.indexOf(face()) + by;
  if (faces[index]) return choose(index);
  if (items[item + by]) return open(item + by);
}

// The picture

async function show(at) {
  const query = { item, frame: (frame = clamp(at, 0, items[item].frames - 1)) };
  const picture = Object.assign(new Image(), { id: "picture", alt: $("picture").alt });
  picture.src = address(pressed("original") ? "original" : "copy", { ...query, changes });
  const decoded = picture.decode().then(() => true, () => false);
  sheet = await ask(address("sheet", query));
  const loaded = await decoded;
  $("picture").replaceWith(picture);
  $("frame").style.setProperty("--aspect", sheet.width / sheet.height);
  $("boxes").setAttribute("viewBox", `0 0 ${sheet.width} ${sheet.height}`);
  if (!$("slider").matches(":active")) $("slider").value = frame;
  const time = sheet.time === null ? "" : new Date(1000 * sheet.time).toISOString().slice(11, 22);
  $("when").value = `${time} frame ${frame}`;
  paint();
  if (!loaded) await ask(picture.src);
}

function paint() {
  const marks = [...sheet.marks, ...(draft ? [{ box: draft.box, action: "draft" }] : [])];
  const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
  // Small boxes lie on top, where they can be clicked.
  const boxes = marks.sort((a, b) => area(b) - area(a)).map(({ box, action, key }) => {
    const rect = document.createElementNS($("boxes").namespaceURI, "rect");
    const place = { x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1] };
    for (const [name, value] of Object.entries(place)) rect.setAttribute(name, value);
    rect.setAttribute("class", key === chosen ? `${action} chosen` : action);
    if (key) rect.dataset.key = key;
    return rect;
  });
  $("boxes").replaceChildren(...boxes);
  const own = face(), share = 100 / items[item].frames;
  const index = faces.indexOf(own), first = index - (index % PAGE);
  if (own && first !== firstListed) turnPage(first);
  point($("faces"), index - firstListed);
  for (const id of ["hide", "keep", "drop", "extend"]) $(id).disabled = !own;
  $("span").className = own?.action ?? "";
  $("span").style.marginLeft = `${share * (own?.first ?? 0)}%`;
  $("span").style.width = `${own ? share * (own.last - own.first + 1) : 0}%`;
  $("hint").textContent = draft
    ? "Drag out the box. Or move it with the arrow keys, size it with Shift and the arrow keys, and press Enter. Escape cancels."
    : "Drag over a missed face to hide it. Click a box to choose it." + ($("clip").hidden ? "" :
      " ← and → step through the frames, 25 at a time with Shift. H, K and D act on a whole track, or with Shift on this frame.");
}

// Changes

async function change(name, body) {
  const { key, rows } = await send(name, { item, ...body });
  chosen = key;
  changes++;
  // The list keeps its order while its file is open.
  const now = new Map([...faces.map((own) => [own.key, own]), ...Object.entries(rows)]);
  faces = [...now.values()].filter(Boolean);
  if (faces.length < now.size) turnPage(firstListed);
  else listFaces();
  say(`Saved in ${record}`);
  await show(frame);
}

function act(action, event) {
  if (face()) return change(action, { key: chosen, frame: event.shiftKey ? frame : null });
}

function place() {
  const { key, box } = draft;
  draft = null;
  return change("place", { key, box, frame });
}

function begin(key, box) {
  draft = { key, box: [...box] };
  paint();
}

function nudge([x, y], resize) {
  const [left, top, right, bottom] = draft.box, by = Math.max(1, (bottom - top) / 8);
  const across = clamp(x * by, -right + 2, sheet.width - left - 2);
  const down = clamp(y * by, -bottom + 2, sheet.height - top - 2);
  draft.box = resize
    ? [left, top, Math.max(left + 4, right + across), Math.max(top + 4, bottom + down)]
    : [left + across, top + down, right + across, bottom + down];
  paint();
}

const toggle = (id) => ($(id).ariaPressed = !pressed(id));

async function play() {
  const { frames, seconds } = items[item], rate = seconds ? frames / seconds : 2;
  const [own, first, start] = [item, frame, performance.now()];
  while (pressed("play") && item === own && frame < frames - 1) {
    await run(() => show(first + Math.ceil((rate * (performance.now() - start)) / 1000)));
    await new Promise(requestAnimationFrame);
  }
  $("play").ariaPressed = false;
}

const COMMANDS = {
  hide: (event) => act("hide", event),
  keep: (event) => act("keep", event),
  drop: (event) => act("drop", event),
  draw() {
    const x = sheet.width / 2, y = sheet.height / 2, reach = Math.min(x, y) / 5;
    begin(null, [x - 0.8 * reach, y - reach, x + 0.8 * reach, y + reach]);
  },
  async extend() {
    if (!face()) return;
    const nearest = clamp(frame, face().first, face().last);
    const { marks } = await ask(address("sheet", { item, frame: nearest }));
    begin(chosen, (marks.find((mark) => mark.key === chosen) ?? face()).box);
  },
  earlier: () => choose(firstListed - PAGE),
  later: () => choose(firstListed + PAGE),
  original() {
    toggle("original");
    return show(frame);
  },
  zoom() {
    $("frame").style.setProperty("--zoom", toggle("zoom") ? 3 : 1);
    $("boxes").querySelector(".chosen")?.scrollIntoView({ block: "center", inline: "center" });
  },
  play() {
    if (!$("clip").hidden && toggle("play")) play();
  },
  async undo() {
    const undone = await send("undo");
    say(undone ? `Undone, and saved in ${record}` : "There is nothing to undo");
    changes++;
    if (undone) await open(...undone);
  },
  async finish() {
    await send("finish");
    document.body.className = "finished";
    say(`Saved. Now hide the faces: facefast blur INPUT -o OUTPUT --apply ${record}`);
  },
};
const LETTERS = {
  h: "hide", k: "keep", d: "drop", n: "draw", e: "extend", o: "original", z: "zoom", p: "play", u: "undo",
};

function press(event) {
  const { key, shiftKey } = event, arrow = ARROWS[key];
  if (draft && arrow) return nudge(arrow, shiftKey);
  if (draft && key === "Enter") return place();
  if (key === "Escape") return (draft = null), paint();
  if (arrow) return arrow[1] ? step(arrow[1]) : show(frame + arrow[0] * (shiftKey ? 25 : 1));
  if (key === "PageUp" || key === "PageDown") return open(item + (key === "PageUp" ? -1 : 1));
  return COMMANDS[LETTERS[key.toLowerCase()]]?.(event);
}

function listen() {
  for (const [id, command] of Object.entries(COMMANDS)) {
    $(id).onclick = (event) => run(() => command(event));
  }
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (/^(Arrow|Page)/.test(event.key) || (draft && event.key === "Enter")) event.preventDefault();
    if (!(event.repeat && waiting)) run(() => press(event));
  };
  let sought = null;
  $("slider").oninput = () => {
    if (sought === null) run(() => show([sought, (sought = null)][0]));
    sought = $("slider").valueAsNumber;
  };
  $("boxes").onpointerdown = drag;
}

// A click chooses a box, and a drag draws one.
function drag(start) {
  if (start.button || waiting) return;
  const boxes = $("boxes"), key = start.target.dataset.key;
  const at = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(boxes.getScreenCTM().inverse());
    return [clamp(x, 0, sheet.width), clamp(y, 0, sheet.height)];
  };
  const [x, y] = at(start);
  let dragged = false;
  boxes.setPointerCapture(start.pointerId);
  boxes.onpointermove = (event) => {
    const [u, v] = at(event);
    dragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 5;
    if (dragged) begin(draft?.key ?? null, [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)]);
  };
  boxes.onpointerup = () => {
    boxes.onpointermove = boxes.onpointerup = null;
    if (dragged && draft) return run(place);
    [chosen, draft] = [key ?? chosen, null];
    paint();
  };
}

run(async () => {
  let failed;
  ({ record, items, failed } = await ask("items"));
  $("failed").hidden = !failed.length;
  $("failed").textContent = `These could not be read, and will get no copy: ${failed.join(", ")}`;
  for (const index of items.keys()) {
    $("files").appendChild(make("button", "row", ...label(index))).onclick = () => run(() => open(index));
  }
  say(`Each change is saved in ${record}`);
  listen();
  if (items.length) await open(0);
});
