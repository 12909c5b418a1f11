// Text reaches the page through textContent and value alone, so it is never read as markup.

const $ = (id) => document.getElementById(id);
const TYPING_PAUSE_MS = 200;

let source = "";  // the sentence that the result is about; the box may have moved on
let latest = 0;
let pause;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The answer, or null if something newer has been asked since: it may be answered first.
async function ask(route, request) {
  const turn = ++latest;
  let answer;
  try {
    const response = await fetch(route, { method: "POST", body: JSON.stringify(request) });
    answer = await response.json();
  } catch {
    answer = { error: "The server does not answer. Is introvnmt serve still running?" };
  }
  if (turn !== latest) return null;
  $("error").textContent = answer.error ?? "";
  return answer;
}

function showScore(found) {
  if (!found.tokens) {
    $("meter").value = 0;
    $("quality").value = $("figures").textContent = "";
    return;
  }
  const hasZ = found.quality !== null;
  const value = hasZ ? found.quality : Math.exp(found.log_prob / found.tokens);
  $("measure").textContent = hasZ ? "Quality" : "Probability per token";
  $("meter").value = value;
  $("quality").value = value.toFixed(3);
  $("figures").textContent =
    `log-probability ${found.log_prob.toFixed(2)} over ${found.tokens} tokens` +
    (hasZ ? `, KL ${found.kl.toFixed(2)} nats` : "");
}

async function judge() {
  const found = await ask("page/score", { source, target: $("target").value });
  if (found) showScore(found);
}

function showSamples({ samples, has_z }) {
  const total = samples.reduce((sum, [, count]) => sum + count, 0);
  const drawn = `${total} samples of ${has_z ? "z" : "the words"}`;
  $("drawn").textContent = total ? drawn : "need a newer export of this run";
  $("samples").replaceChildren(...samples.map(([text, count]) => {
    const onclick = () => {
      $("target").value = text;
      judge();
    };
    const button = element("button", { dir: "auto", onclick }, text);
    return element("li", {}, element("small", {}, `${count}×`), button);
  }));
}

function showAttention({ details }) {
  $("attention").replaceChildren();
  if (!details?.attention) {
    $("attended").textContent = details ? "is not shown for so long a text" : "needs a newer export";
    return;
  }
  $("attended").textContent = "of the model's own translation";
  const heading = (scope) => (token) => element("th", { scope }, element("span", {}, token));
  const top = element("tr", {}, element("th", {}), ...details.source_tokens.map(heading("col")));
  const rows = details.attention.map((weights, t) => {
    const cells = weights.map((weight) => {
      const cell = element("td", { title: weight.toFixed(2) });
      cell.style.setProperty("--weight", weight.toFixed(3));
      return cell;
    });
    return element("tr", {}, heading("row")(details.tokens[t]), ...cells);
  });
  $("attention").append(top, ...rows);
}

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = $("source").value;
  clearTimeout(pause);
  $("result").inert = true;  // so that no edit of the old result overtakes this request
  $("form").ariaBusy = "true";
  const found = await ask("page/translate", { text });
  if (!found) return;
  $("result").inert = false;
  $("form").ariaBusy = "false";
  $("result").hidden = !found.translation;
  if (!found.translation) return;
  source = text;
  $("system").textContent = found.system;
  $("target").value = found.translation;
  showSamples(found);
  showAttention(found);
  showScore({});
  judge();
});

$("target").addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(judge, TYPING_PAUSE_MS);
});
