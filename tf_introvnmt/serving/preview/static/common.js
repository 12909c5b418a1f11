// What the page's forms share.
// Text reaches the page as text nodes and values alone, so it is never read as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function warningParagraphs(warnings) {
  return warnings.map((warning) => element("p", { className: "warning" }, warning));
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// One kind of request, with the paragraph that says how it is going. A new request cancels the
// one before it, which also stops the server's work on that.
export class Requests {
  #status;
  #controller = null;  // of the request in progress

  constructor(status) {
    this.#status = status;
  }

  get isBusy() {
    return this.#controller !== null;
  }

  get hasFailed() {
    return this.#status.classList.contains("error");
  }

  say(message) {
    this.#status.textContent = message;
    this.#status.classList.remove("error");
  }

  refuse(message) {
    this.#status.textContent = message;
    this.#status.classList.add("error");
  }

  cancel() {
    this.#controller?.abort();
    this.#controller = null;
    this.say("");
  }

  // Gives the answer, or null if the request was cancelled or has failed, which is then said.
  async send(route, options, messageMeanwhile = "") {
    this.cancel();
    this.say(messageMeanwhile);
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    let answer;
    try {
      const response = await fetch(route, { ...options, signal });
      answer = await response.json();
    } catch {
      answer = { error: "The server does not answer. Is introvnmt serve still running?" };
    }
    if (signal.aborted) return null;
    this.#controller = null;
    if (answer.error) {
      this.refuse(answer.error);
      return null;
    }
    this.say("");
    return answer;
  }

  post(route, request, messageMeanwhile) {
    return this.send(route, { method: "POST", body: JSON.stringify(request) }, messageMeanwhile);
  }
}
