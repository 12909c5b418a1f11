// Marking the words that the judge doubts: in the translation's box, and in a copy of the source.

import { $, element } from "./common.js";

// `text` as nodes, with a mark around each of the `words`.
function marked(text, words) {
  const characters = Array.from(text);  // as the offsets count them; an emoji is two of a string's units
  const nodes = [];
  let done = 0;
  for (const { text: word, start, end } of words) {
    nodes.push(characters.slice(done, start).join(""), element("mark", { className: "doubtful" }, word));
    done = end;
  }
  return [...nodes, characters.slice(done).join("")];
}

export function showDoubts(source, doubtful, leftOut) {
  const { value, lang, dir } = $("target");
  Object.assign($("underlines"), { lang, dir });
  // A box shows the empty line after a last line break, and other elements do not.
  $("underlines").replaceChildren(...marked(value, doubtful), "\n");
  followScrolling();
  $("doubts").textContent = doubtful.length ? `Doubtful: ${doubtful.map(({ text }) => text).join(", ")}` : "";

  $("omissions").hidden = !leftOut.length;
  Object.assign($("marked-source"), { lang: $("source").lang, dir: $("source").dir });
  $("marked-source").replaceChildren(...marked(source, leftOut));
}

// An edit moves the words from under their lines.
export function hideUnderlines() {
  $("underlines").replaceChildren();
  $("doubts").textContent = "";
}

function followScrolling() {
  $("underlines").scrollTop = $("target").scrollTop;
}

$("target").addEventListener("scroll", followScrolling);
