// Translating the text in the box, and showing the translation's score, alternatives and attention.

import { $, Requests, counted, element, warningParagraphs } from "./common.js";
import { hideUnderlines, showDoubts } from "./doubts.js";
import { inStyle, offerStyle } from "./style.js";

const TYPING_PAUSE_MS = 200;

const translating = new Requests($("text-status"));
const judging = new Requests($("score-status"));
const findingAlternatives = new Requests($("alternatives-status"));

let source = "";  // the text that the result is about; the box may have moved on
let shown = { text: "", warnings: [] };  // the translation that was last put into its box
let doubtfulRisk;
let typingPause;

async function showModel() {
  const model = await new Requests($("languages")).send("page/model");
  if (!model) return;
  const { source, target } = model.languages;
  doubtfulRisk = model.doubtful_risk;
  $("system").textContent = model.system;
  if (model.takes_style) offerStyle(() => $("result").hidden || translate());
  if (source.name) {
    $("languages").textContent = `Translates ${source.name} into ${target.name}.`;
    document.title = `${source.name} to ${target.name}: ${document.title}`;
  } else {
    $("languages").textContent =
      "This model does not record its languages. To record them, train with --langs.";
  }
  for (const [side, { name, tag, direction }] of Object.entries(model.languages)) {
    $(side).lang = tag;
    $(side).dir = direction;
    $(`${side}-language`).textContent = name ? `in ${name}` : "";
  }
}

// The properties that mark up text in the language of "source" or "target".
function languageOf(side) {
  return { lang: $(side).lang, dir: $(side).dir };
}

async function translate() {
  const text = $("source").value;
  stopJudging();
  findingAlternatives.cancel();
  $("result").hidden = true;
  const start = performance.now();
  const found = await translating.post(inStyle("page/translate"), { text }, "Translating…");
  if (!found) return;
  if (!found.translation.trim()) {
    translating.say("The model's translation is empty. Try another wording.");
    return;
  }
  translating.say(`Translated in ${((performance.now() - start) / 1000).toFixed(1)} s.`);
  source = text;
  $("result").hidden = false;
  hideScore();
  showTranslation(found.translation, found.warnings);
  showAttention(found.details);
  showAlternatives();
}

function showTranslation(text, warnings) {
  $("target").value = text;
  shown = { text: $("target").value, warnings };
  showWarnings([]);
  judge();
}

// Those of the search no longer hold once the translation has been edited.
function showWarnings(ofJudge) {
  const ofSearch = $("target").value === shown.text ? shown.warnings : [];
  $("warnings").replaceChildren(...warningParagraphs([...ofSearch, ...ofJudge]));
}

function stopJudging() {
  clearTimeout(typingPause);
  judging.cancel();
  hideUnderlines();
  $("score").ariaBusy = "true";  // it is the score of an earlier text
}

async function judge() {
  stopJudging();
  const found = await judging.post("page/score", { source, target: $("target").value });
  if (found?.tokens) {
    showScore(found);
  } else if (found || judging.hasFailed) {
    hideScore();
  }
}

function hideScore() {
  $("score").hidden = true;
  $("omissions").hidden = true;
  showWarnings([]);
}

function showScore({ log_prob, tokens, kl, quality, words, source_words, warnings }) {
  const isDoubtful = ({ risk }) => risk >= doubtfulRisk;
  showDoubts(source, words.filter(isDoubtful), source_words.filter(isDoubtful));
  showWarnings(warnings);

  const hasZ = quality !== undefined;
  const value = hasZ ? quality : Math.exp(log_prob / tokens);
  $("score").hidden = false;
  $("score").ariaBusy = "false";
  $("measure").textContent = hasZ ? "Quality" : "Probability per token";
  $("meter").value = value;
  $("quality").value = value.toFixed(3);
  $("figures").textContent =
    `log-probability ${log_prob.toFixed(2)} over ${counted(tokens, "token")}` +
    (hasZ ? `, KL ${kl.toFixed(2)} nats` : "");
}

async function showAlternatives() {
  $("alternatives").replaceChildren();
  const route = inStyle("page/alternatives");
  const found = await findingAlternatives.post(route, { text: source }, "Searching…");
  if (!found) return;
  findingAlternatives.say(found.note);
  const ownWords = new Set(words(found.alternatives[0].text));
  const items = found.alternatives.map((alternative) => alternativeItem(alternative, ownWords));
  $("alternatives").replaceChildren(...items);
}

// The words of `text` and what lies between them, in scripts without spaces too.
function words(text) {
  const segments = new Intl.Segmenter("en", { granularity: "word" }).segment(text);
  return Array.from(segments, ({ segment }) => segment);
}

// Long alternatives may differ in one word, so those that are not among `ownWords` are marked.
function alternativeItem({ text, origin, warnings }, ownWords) {
  const parts = words(text).map((word) => (ownWords.has(word) ? word : element("mark", {}, word)));
  const onclick = () => {
    showTranslation(text, warnings);
    $("target").scrollIntoView({ block: "nearest" });  // on a phone it is above the window
  };
  const button = element("button", { ...languageOf("target"), onclick }, ...parts);
  return element("li", {}, button, element("small", {}, origin), ...warningParagraphs(warnings));
}

function whyNoAttention(details) {
  if (!details) return "It needs a newer export of this run.";
  if (!details.tokens.length) return "The text has nothing for the model to translate, and was copied.";
  if (!details.attention) return "It is not shown for so long a text.";
  return null;
}

function showAttention(details) {
  const reason = whyNoAttention(details);
  $("map").hidden = Boolean(reason);
  $("attention-note").textContent = reason ??
    "The columns are what the model read, and the rows what it wrote for its own translation. " +
    "A placeholder appears as a stand-in word, and tags are left out.";
  if (reason) return;

  const columnLabels = details.source_tokens.map((token) => label("col", "source", token));
  const rows = details.attention.map((weights, t) =>
    element("tr", {}, label("row", "target", details.tokens[t]), ...weights.map(weightCell)));
  const head = element("thead", {}, element("tr", {}, element("td", {}), ...columnLabels));
  $("attention").replaceChildren(head, element("tbody", {}, ...rows));
  $("map").scrollTo(0, 0);
}

function label(scope, side, token) {
  // A token's own script decides its direction, or `</s>` would be mirrored.
  return element("th", { scope }, element("span", { lang: $(side).lang, dir: "auto" }, token));
}

function weightCell(weight) {
  const cell = element("td", { title: weight.toFixed(2) });
  cell.style.setProperty("--weight", weight.toFixed(3));
  return cell;
}

$("text-form").addEventListener("submit", (event) => {
  event.preventDefault();
  translate();
});

$("source").addEventListener("keydown", (event) => {
  // A phone has no Shift+Enter, and an input method confirms its word with Enter.
  const isTyping = event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches;
  if (event.key === "Enter" && !isTyping) {
    event.preventDefault();
    translate();
  }
});

$("target").addEventListener("input", () => {
  stopJudging();
  typingPause = setTimeout(judge, TYPING_PAUSE_MS);
});

showModel();
