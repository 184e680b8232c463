// The line protocol that nc speaks, one WebSocket message a line. What arrives only ever becomes text nodes.

// Older lines are dropped, so that a tab can stay open for ever.
const LINES_KEPT = 1000;
// A longer list helps nobody, and is slow to redraw.
const MEMBERS_SHOWN = 500;
// Other rooms' sizes are not announced, so they are asked for. No answer by the next time means a dead connection.
const REFRESH_MS = 15_000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 10_000;

const $ = (id) => document.getElementById(id);

let socket;
let retryMs = FIRST_RETRY_MS;
// Empty until the server's greeting.
let nick = "";
let room = "";
let members = new Set();
let rooms = new Map();
// The refreshes that are unanswered, and the members that the first of them has listed so far.
let refreshes = 0;
let listed = [];
// The name from before the connection broke, while the server still holds it for that connection.
let awaited = null;
let heard = false;
let redrawing = false;

// Per tab, so that two tabs are two members. A browser may refuse storage, and then a reload forgets.
const saved = (() => {
  try {
    return sessionStorage;
  } catch {
    return {};
  }
})();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function nickElement(name) {
  const made = element("bdi", "nick", name);
  const hash = [...name].reduce((hash, letter) => Math.imul(hash ^ letter.codePointAt(0), 0x9e3779b1) >>> 0, 0);
  made.style.setProperty("--hue", (hash / 2 ** 32) * 360);
  return made;
}

function show(entry, follow = false) {
  const log = $("log");
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.append(entry);
  if (log.childElementCount > LINES_KEPT) log.firstElementChild.remove();
  if (atEnd || follow) log.scrollTop = log.scrollHeight;
}

function showMessage(from, text) {
  const time = element("time", "", new Date().toLocaleTimeString([], { timeStyle: "short" }));
  const body = Object.assign(element("p", "", text), { dir: "auto" });
  show(element("div", "message", nickElement(from), " ", time, body), from === nick);
}

function showNotice(text) {
  show(element("p", "notice", text));
}

function setStatus(text, good = false) {
  Object.assign($("status"), { textContent: text, className: good ? "good" : "" });
}

function redraw() {
  if (redrawing) return;
  redrawing = true;
  requestAnimationFrame(() => {
    redrawing = false;
    const names = [...members].sort(new Intl.Collator().compare).slice(0, MEMBERS_SHOWN);
    const mark = (name) => (name === nick ? element("small", "", " (you)") : "");
    $("members").replaceChildren(...names.map((name) => element("li", "", nickElement(name), mark(name))));
    $("members-title").textContent = `Members · ${members.size}`;

    const focused = $("rooms").querySelector(":focus")?.value;
    const buttons = [...new Map([...rooms, [room, members.size]])].map(([name, size]) => {
      const button = element("button", "", element("span", "", `# ${name}`), " ", element("small", "", `${size}`));
      return Object.assign(button, { value: name, ariaCurrent: `${name === room}`, onclick: () => command(`/join ${name}`) });
    });
    $("rooms").replaceChildren(...buttons.map((button) => element("li", "", button)));
    buttons.find((button) => button.value === focused)?.focus();
  });
}

function refresh() {
  refreshes += 1;
  socket.send("/who");
  socket.send("/rooms");
}

function setNick(name) {
  members.delete(nick);
  members.add((nick = $("nick").value = name));
}

function setRoom(name) {
  room = name;
  $("room").textContent = `# ${name}`;
  document.title = `${name} · Eddyline chat`;
}

// What the server's lines mean to the page. A rule that returns true keeps its line out of the log.
const RULES = [
  [/^welcome, (\S+): this is (\S+),/, (name, lobby) => {
    setNick(name);
    setRoom(lobby);
    setStatus("Connected", true);
    retryMs = FIRST_RETRY_MS;
    awaited = saved.nick;
    if (saved.nick) socket.send(`/nick ${saved.nick}`);
    if (saved.room) socket.send(`/join ${saved.room}`);
    else refresh();
    return Boolean(saved.nick);
  }],
  [/^you are now (\S+)$/, (name) => {
    setNick((saved.nick = name));
    awaited = null;
  }],
  [/^you are in (\S+)$/, (name) => {
    setRoom((saved.room = name));
    refresh();
  }],
  [/^(\S+) joined \S+$/, (name) => void members.add(name)],
  [/^(\S+) left \S+$/, (name) => {
    members.delete(name);
    if (name === awaited) socket.send(`/nick ${name}`);
  }],
  [/^(\S+) is now (\S+)$/, (old, name) => {
    members.delete(old);
    members.add(name);
  }],
  [/^in \S+: (.*)$/, (names) => refreshes > 0 && Boolean(listed.push(...names.split(", ")))],
  [/^rooms: (.*)$/, (list) => {
    rooms = new Map([...list.matchAll(/(\S+) \((\d+)\)/g)].map(([, name, size]) => [name, size]));
    if (refreshes === 0) return false;
    [members, listed, refreshes] = [new Set(listed), [], refreshes - 1];
    return true;
  }],
  [/^the link to the other servers is (lost|restored)/, (state) => {
    setStatus(state === "lost" ? "This server only" : "Connected", state !== "lost");
    refresh();
  }],
];

function receive(line) {
  heard = true;
  if (!line.startsWith("* ")) {
    const end = line.indexOf(": ");
    return showMessage(line.slice(0, end), line.slice(end + 2));
  }
  const notice = line.slice(2);
  const [pattern, apply] = RULES.find(([pattern]) => pattern.test(notice)) ?? [];
  if (!apply?.(...notice.match(pattern).slice(1))) showNotice(notice);
  if (apply) redraw();
}

function connect() {
  socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"));
  socket.onmessage = (event) => receive(event.data);
  socket.onclose = reconnect;
}

function reconnect() {
  socket.onmessage = socket.onclose = null;
  socket.close();
  if (nick) showNotice("the connection is lost; what is said until it is back will be missed");
  [nick, refreshes, listed] = ["", 0, []];
  setStatus("Reconnecting…");
  // Spread out, so that a restarted server is not met by everybody at once.
  setTimeout(connect, retryMs * (0.5 + Math.random() / 2));
  retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
}

// Returns whether there was a connection to send it on.
function send(line) {
  if (nick) socket.send(line);
  else showNotice("not sent: there is no connection");
  return Boolean(nick);
}

function showMenu(open) {
  $("menu").ariaExpanded = `${open}`;
}

function command(line) {
  showMenu(false);
  $("text").focus();
  return send(line);
}

function onSubmit(form, input, act) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    if ($(input).value.trim() && act($(input).value)) $(input).value = "";
  };
}

onSubmit("say", "text", (line) => {
  if (!send(line)) return false;
  const trimmed = line.trim();
  if (/^\/quit(\s|$)/i.test(trimmed)) {
    socket.onclose = () => {
      nick = "";
      setStatus("Left; reload to return");
    };
  }
  // The server does not repeat a line to its sender.
  if (trimmed.startsWith("//")) showMessage(nick, trimmed.slice(1));
  else if (!trimmed.startsWith("/")) showMessage(nick, line);
  return true;
});
onSubmit("join", "new-room", (name) => command(`/join ${name}`));
onSubmit("rename", "nick", (name) => {
  $("nick").value = nick;
  command(`/nick ${name}`);
});
$("menu").onclick = () => showMenu($("menu").ariaExpanded !== "true");
$("side").onkeydown = (event) => {
  if (event.key !== "Escape") return;
  showMenu(false);
  $("text").focus();
};

// A phone's keyboard shrinks the log, and must not hide the newest lines.
new ResizeObserver(() => ($("log").scrollTop = $("log").scrollHeight)).observe($("log"));

setInterval(() => {
  if (!nick) return;
  if (refreshes > 0 && !heard) return reconnect();
  heard = false;
  refresh();
}, REFRESH_MS);
connect();
