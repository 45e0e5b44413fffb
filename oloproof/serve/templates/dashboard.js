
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
  if (response.status === 401) throw new Error("You are signed out. Reload the page to sign in.");
  const data = await response.json();
  if (!response.ok) throw new Error(data.error.message);
  return data;
}

function complain(error) {
  $("problem").textContent = error?.message ?? "";
  $("problem").hidden = !error;
}

// The control is disabled meanwhile, so that a double click changes nothing twice.
async function attempt(control, work) {
  control.disabled = true;
  await work().then(() => complain(null), complain);
  control.disabled = false;
}

function onSubmit(id, work) {
  $(id)?.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(event.submitter, () => work(event.target.elements, event.submitter));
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
  const { unread } = await api("alerts?limit=1");
  $("unread").textContent = `${unread} new`;
  $("unread").hidden = !unread;
}

$("mark-read")?.addEventListener("click", ({ target }) => attempt(target, async () => {
  await api("alerts/read", "POST", { up_to: +target.value });
  location.reload();
}));
countUnread().catch(complain);
poll(countUnread);
