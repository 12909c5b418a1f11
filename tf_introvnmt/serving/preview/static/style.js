// The style that translations follow. The page keeps its z, and sends that with each request.

import { $, Requests, counted } from "./common.js";

const inferring = new Requests($("style-status"));

let style = null;

// The address of `route` with this `query`, and with the style if there is one.
export function inStyle(route, query = {}) {
  const parameters = new URLSearchParams(style ? { ...query, style } : query);
  return parameters.size ? `${route}?${parameters}` : route;
}

export function offerStyle(onChange) {
  function follow(z, heading) {
    style = z;
    $("style").querySelector("summary").textContent = heading;
    onChange();
  }

  $("style-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const examples = { sources: $("example-sources").value, targets: $("example-targets").value };
    const found = await inferring.post("page/style", examples, "Reading the examples…");
    if (!found) return;
    const count = counted(found.examples, "example");
    inferring.say(`Translations now follow ${count}.`);
    follow(found.style, `Style: like ${count}`);
  });

  $("style-form").addEventListener("reset", () => {
    inferring.cancel();
    follow(null, "Style");
  });

  $("style").hidden = false;
}
