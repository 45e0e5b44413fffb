
// The filters live in the address, after its #, so that Back and a shared link restore them.
const data = JSON.parse($("data").textContent);
const chosen = () => new URLSearchParams(location.hash.slice(1));

function addressWith(changes) {
  const filters = chosen();
  for (const [name, value] of Object.entries(changes)) value === null ? filters.delete(name) : filters.set(name, value);
  return `#${filters}`;
}

function goToCases() {
  $("cases-title").focus();
  $("cases").scrollIntoView();
}

// A link adds its filters to those that are set. Its address is renewed before it can be used.
function link(text, changes) {
  const node = el("a", { href: addressWith(changes) }, text);
  node.onfocus = node.onpointerenter = () => node.setAttribute("href", addressWith(changes));
  node.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    setFilters(changes);
    goToCases();
  };
  return node;
}

function setFilters(changes, replace = false) {
  const address = addressWith(changes);
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  filterCases();
}

function button(text, onclick) {
  return Object.assign(el("button", { type: "button" }, text), { onclick });
}
