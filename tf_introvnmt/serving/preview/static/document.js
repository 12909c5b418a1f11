// Sending a document to be translated, and offering the result as a download.

import { $, Requests, counted, element, warningParagraphs } from "./common.js";
import { inStyle } from "./style.js";

const MAX_OPEN_NOTES = 5;

const uploading = new Requests($("document-status"));

let maxBytes = Infinity;

async function showFormatsAndLimits() {
  const accepted = await new Requests($("document-status")).send("page/document");
  if (!accepted) return;
  $("formats").textContent =
    `It takes ${accepted.endings.join(", ")}: a file of up to ${accepted.max_bytes / 1e6} MB, ` +
    `with up to ${counted(accepted.max_characters, "character")} to translate.`;
  maxBytes = accepted.max_bytes;
}

async function translate(file) {
  const route = inStyle("page/document", { name: file.name });
  let body;
  try {
    // One byte past the limit is enough for the server to refuse a file, and to say why.
    body = await file.slice(0, maxBytes + 1).arrayBuffer();
  } catch {
    uploading.refuse(`${file.name} has changed or moved since it was chosen. Choose it again.`);
    $("file").value = "";
    return;
  }
  $("cancel").hidden = false;
  const found = await uploading.send(route, { method: "POST", body }, `Translating ${file.name}…`);
  if (!uploading.isBusy) hideCancel();
  if (found) offer(found);
}

function hideCancel() {
  if (document.activeElement === $("cancel")) $("file").focus();  // or the keyboard loses its place
  $("cancel").hidden = true;
}

function offer({ name, content, translated, kept, notes }) {
  const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
  // This type is only ever saved. A browser would render XML, and run any script in it.
  const blob = new Blob([bytes], { type: "application/octet-stream" });
  URL.revokeObjectURL($("download").href);
  $("download").href = URL.createObjectURL(blob);
  $("download").download = name;
  $("download").textContent = `Download ${name}`;
  showNotes(notes);
  $("document-result").hidden = false;
  uploading.say(`Translated ${counted(translated, "unit")}, and left ${counted(kept, "unit")} unchanged.`);
}

function showNotes(notes) {
  const summary = element("summary", {}, `${counted(notes.length, "note")} on what to check`);
  $("notes").replaceChildren(summary, ...warningParagraphs(notes));
  $("notes").hidden = !notes.length;
  $("notes").open = notes.length <= MAX_OPEN_NOTES;
}

function clear() {
  uploading.cancel();
  $("document-result").hidden = true;
}

$("document-form").addEventListener("submit", (event) => {
  event.preventDefault();
  clear();
  const [file] = $("file").files;
  if (file) {
    translate(file);
  } else {
    uploading.refuse("There is no document to translate. Choose a file first.");
    $("file").focus();
  }
});

$("file").addEventListener("change", clear);

$("cancel").addEventListener("click", () => {
  uploading.cancel();
  uploading.say("Cancelled.");
});

showFormatsAndLimits();
