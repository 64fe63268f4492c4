// The review queue: each raw value beside the page that it came from.

import { archived } from "./archived.js";
import { correction } from "./correct.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { empty, unpublished } from "./parts.js";
import { itemsOf, queue } from "./queue.js";
import { link, set, ui } from "./state.js";

export const reviewTab = (spider, { place }) => [unpublished(spider), cases(spider, place)];

function cases(spider, place) {
  return queue(spider, place, "review", (groups, isFinal) => {
    if (!groups.length)
      return empty(
        isFinal ? "Nothing to review" : "Nothing to review so far",
        "A value that cannot be read as its type, or a page that breaks its step, waits here.",
      );
    const group = groups.find((each) => each.id === ui.group) ?? groups[0];
    const { items, more, pending } = itemsOf(spider, "review", group);
    const item = items.find((each) => each.id === ui.item) ?? items[0];
    const entries = items.map((each) => entry(each, each === item));
    const heading = (each) =>
      h(
        "button.group",
        {
          "aria-expanded": String(each === group),
          "data-stop": each !== group,
          onclick: () => set({ group: each.id, item: null, typing: false }),
        },
        h("span.pair", h("b", each.what === "unparsed" ? "Unparsed pages" : each.what), h("small.scraped", each.cause)),
        h("span.count", number(each === group && !more && !pending ? items.length : each.count)),
      );
    const next = items[items.indexOf(item) + 1];
    return h(
      "div.review",
      h(
        "nav.card",
        { "aria-label": "Review queue" },
        groups.map((each) =>
          h("div", { "data-key": each.id }, heading(each), each === group && [entries, pending, more]),
        ),
      ),
      item && h("div.case", facts(spider, item, next), item.page && archived(spider, item.page, item.raw ?? "")),
    );
  });
}

function entry(item, isChosen) {
  const about = {
    "data-key": item.id,
    "aria-current": String(isChosen),
    "data-stop": "click",
    onclick: () => set({ item: item.id, view: null, typing: false }),
  };
  return h(
    "button.entry",
    about,
    item.field
      ? [h("code.scraped", item.raw ?? "nothing"), h("small", item.key.join(" "))]
      : h("span.scraped", item.url.replace(/^\w+:\/\/[^/]+/, "")),
  );
}

function facts(spider, item, next) {
  const fact = (label, ...content) => h("div", h("dt", label), h("dd", ...content));
  if (!item.field) {
    return h(
      "section.card.facts",
      h("h2", "The step ", h("code", item.step), " broke on this page"),
      h("dl", fact("Error", h("code.raw", item.cause))),
      h("p.soft", "Mend the spider, then Reparse: it reads the archive and makes no request."),
    );
  }
  const { type, key, field } = item;
  const entity = h(
    "a",
    { href: link({ spider: spider.name, tab: "entities", type, id: item.id }) },
    `${type} ${key.join(" ")}`,
  );
  const then = () => set({ item: next?.id, view: null, typing: true });
  return h(
    "section.card.facts",
    h("div.pair", h("h2", entity, " · ", field), item.title && h("small.scraped", item.title)),
    h(
      "dl",
      fact("Raw value", item.raw ? h("code.raw", item.raw) : h("span.soft", "The page gave nothing")),
      fact("Why it is flagged", h("span.scraped", item.cause)),
      item.kept !== null && fact("Kept from before", h("span.scraped", item.kept)),
    ),
    item.settable && correction(spider, { type, key, field }, { expects: item.expects, focus: ui.typing, then }),
  );
}
