
const SECOND = 1000, MINUTE = 60 * SECOND;

async function api(path, method = "GET", body) {
  const headers = {
    "Content-Type": "application/json",
    "X-Oloproof-Confirm": "experiments",
    "X-Oloproof-Origin": "api",
    // A header holds bytes, so a name beyond ASCII goes as those of its UTF-8.
    "X-Oloproof-Actor-User-Id": String.fromCharCode(...new TextEncoder().encode(document.body.dataset.user)),
  };
  const response = await fetch(`/v1/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server is not answering, so this page may be out of date.");
  });
  const refusal = (message) => Object.assign(new Error(message), { status: response.status });
  if (response.status === 401) throw refusal("You are signed out. Reload the page to sign in.");
  const data = await response.json().catch(() => {
    throw new Error("The server's answer could not be read, so this page may be out of date.");
  });
  if (!response.ok) throw refusal(data.error.message);
  return data;
}

// Where a message has an experiment's id, the reader gets a link.
function complain(error) {
  const pieces = (error?.message ?? "").split(/(?<=\()([0-9a-f-]{36})(?=\))/);
  $("problem").replaceChildren(...pieces.map((piece, n) => (n % 2 ? el("a", { href: `/live/${piece}` }, "open it") : piece)));
  $("problem").hidden = !error;
}

// One change runs at a time, so that a double click changes nothing twice.
let isBusy = false;
async function attempt(work) {
  if (isBusy) return;
  isBusy = true;
  await work().then(() => complain(null), complain);
  isBusy = false;
}

// It never settles, so that the page stays busy until the next one has loaded.
function leave(address) {
  address ? location.assign(address) : location.reload();
  return new Promise(() => {});
}

function onSubmit(id, work) {
  $(id)?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => work(event.target.elements, event.submitter));
  });
}

// Every 20 s for ten minutes and then every 60 s, and never while the tab is hidden.
function poll(work) {
  const opened = Date.now();
  let timer, last = opened, failed = false;
  const schedule = () => {
    clearTimeout(timer);
    const period = last - opened < 10 * MINUTE ? 20 * SECOND : MINUTE;
    if (document.visibilityState === "visible" && !document.hidden) timer = setTimeout(run, last + period - Date.now());
  };
  const run = () => {
    last = Date.now();
    schedule();
    work().then(() => failed && complain((failed = false)), (error) => complain((failed = error)));
  };
  document.addEventListener("visibilitychange", schedule);
  schedule();
}

async function countUnread() {
  const { unread, items } = await api("alerts?limit=1");
  if ($("alerts") && items[0]?.id > +$("alerts").dataset.newest) return leave();
  $("unread").textContent = `${unread} new`;
  $("unread").hidden = !unread;
}

$("mark-read")?.addEventListener("click", ({ target }) => attempt(async () => {
  await api("alerts/read", "POST", { up_to: +target.value });
  await leave();
}));
addEventListener("pageshow", ({ persisted }) => persisted && leave());
countUnread().catch(complain);
poll(countUnread);
