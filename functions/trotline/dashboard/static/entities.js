// Entities by type and key, as a table or as pictures; and one of them in full.

import { archivedDialog } from "./archived.js";
import { correction } from "./correct.js";
import { h } from "./dom.js";
import { bytes, moment, number } from "./format.js";
import { address, dialog, empty, loaded, table, unpublished } from "./parts.js";
import { go, here, link, route, set, ui, use } from "./state.js";

const isPicture = (file) => file.src && file.type.startsWith("image/");
const picture = (file) => h("img", { src: file.src, alt: "", loading: "lazy" });

export function entitiesTab(spider) {
  const version = `${spider.version} ${ui.corrections}`;
  const type =
    route.type ?? Object.entries(spider.entities).toSorted((one, other) => other[1].stored - one[1].stored)[0]?.[0];
  const isFilling = !ui.known?.next; // a full page is not read again for each batch of a run
  const page = use(
    "entities",
    { spider: spider.name, type, after: route.after, start: route.start },
    `${version} ${isFilling && spider.run.done}`,
  );
  ui.known = page.data ?? ui.known; // the choice of types stays while another loads, and beside a key that is refused
  return [
    unpublished(spider),
    h("div.stack", { "data-key": "bar" }, ui.known?.types.length > 0 && bar(spider, ui.known, type ?? ui.known.type)),
    h("div.stack", { "data-key": "rows" }, loaded(page, rows)),
    route.id &&
      dialog(
        "Entity",
        () => go(here({ id: null })),
        loaded(use("entity", { spider: spider.name, type, id: route.id }, version), (data) => one(spider, data)),
        "side",
      ),
    archivedDialog(spider),
  ];
}

function bar(spider, { types, columns, rows: all }, type) {
  const chip = (each) =>
    h(
      "a.chip",
      { href: link({ spider: spider.name, tab: "entities", type: each }), "aria-current": String(each === type) },
      each,
      spider.entities[each] && h("small", number(spider.entities[each].stored)),
    );
  const keys = columns
    .filter((column) => column.key)
    .map((column) => column.name)
    .join(" and ");
  const onsubmit = (event) => {
    event.preventDefault();
    go(here({ type, start: event.target.elements.start.value, after: null }));
  };
  const choice = (name, gallery) =>
    h(
      "button",
      { "aria-pressed": String(Boolean(route.gallery) === Boolean(gallery)), onclick: () => go(here({ gallery })) },
      name,
    );
  return h(
    "div.bar",
    h("nav.chips", { "aria-label": "Types" }, types.map(chip)),
    (route.gallery || all.some(firstPicture)) && h("div.choices", choice("Table", null), choice("Pictures", 1)),
    h(
      "form",
      { "data-key": `start ${type}`, onsubmit },
      h("input", {
        type: "search",
        name: "start",
        value: route.start,
        placeholder: `Go to ${keys}`,
        "aria-label": `Go to ${keys}`,
      }),
    ),
  );
}

const firstPicture = (row) => row.cells.flatMap((cell) => cell.files ?? []).find(isPicture);

function rows({ type, columns, rows: all, next }) {
  const isFirst = !route.after && !route.start;
  if (!all.length && isFirst) return empty("No entities yet", "They appear as the spider's steps yield them.");
  const open = (row) => here({ type, id: row.id });
  const name = (row) =>
    row.cells
      .filter((_, position) => columns[position].key)
      .map((cell) => cell.text)
      .join(" ");
  // The key comes first, and a column that is empty all down this page is left out.
  const used = columns
    .map((column, position) => ({ ...column, position }))
    .filter(({ key, position }) => !key && all.some((row) => !isBlank(row.cells[position])));
  const asRow = (row) => ({
    "data-key": row.id,
    class: row.gone && "gone",
    onclick: (event) => !event.target.closest("a") && getSelection().isCollapsed && go(open(row)),
    cells: [
      [
        h("a.name.scraped", { href: open(row), "data-stop": true }, name(row)),
        row.gone && h("span.badge.idle", "Gone"),
      ],
      ...used.map(({ position }) => cell(row.cells[position])),
    ],
  });
  const asCard = (row) => {
    const caption = row.cells.find((_, position) => columns[position].type === "str" && !columns[position].key)?.text;
    const image = firstPicture(row) ? picture(firstPicture(row)) : h("div.soft", "No picture");
    return h(
      "a.card",
      { href: open(row), "data-stop": true, class: row.gone && "gone" },
      image,
      h("span.pair", h("b.scraped", caption ?? type), h("small.scraped", name(row))),
    );
  };
  const heads = [
    columns
      .filter((column) => column.key)
      .map((column) => column.name)
      .join(", "),
    ...used.map((column) => column.name),
  ];
  return [
    !all.length
      ? empty("Nothing from that key on", "Entities are in the order of their keys.")
      : route.gallery
        ? h("div.gallery", all.map(asCard))
        : h("section.card.entities", table(heads, all.map(asRow))),
    h(
      "div.actions",
      !isFirst && h("a.button", { href: here({ after: null, start: null }) }, "⇤ First"),
      route.after && h("button", { onclick: () => history.back() }, "← Back"),
      next &&
        h("a.button", { href: here({ type, after: next, start: null }), onclick: () => scrollTo(0, 0) }, "Next →"),
    ),
  ];
}

const isBlank = ({ text, files, flag }) => !files && !flag && [null, "", "[]", "{}"].includes(text);

function cell({ text, files, more, flag }) {
  if (files)
    return h(
      "span.thumbs",
      files.map((file) => (isPicture(file) ? picture(file) : h("small", file.src ? file.type : "not stored"))),
      more > 0 && h("small", `+${more}`),
    );
  const raw = flag && h("span.flagged.scraped", { title: `Flagged: ${flag.cause}` }, flag.raw || "nothing");
  return [h("span.scraped", text), flag && text !== null && " ", raw];
}

function one(spider, entity) {
  const history = entity.history.map((each) => ({
    cells: [
      each.field === "_gone" ? "gone since" : each.field,
      h("span.scraped.long", each.value),
      h("span.pair", moment(each.until), h("small", `from ${moment(each.from)}`)),
    ],
  }));
  return [
    h(
      "header.pair",
      h("small.scraped", `${entity.type} ${entity.key.join(" ")}`),
      h("h2.scraped", entity.title ?? entity.key.join(" ")),
    ),
    h(
      "p.soft",
      `First seen ${moment(entity.first_seen)}`,
      entity.history.length > 0 && `; changed ${moment(entity.changed)}`,
    ),
    h(
      "div.stack",
      entity.gone && h("div.notice.warn", h("p", `The site no longer has it, since ${moment(entity.gone)}.`)),
    ),
    h("div.bar", address(entity.url), h("button", { onclick: () => set({ archived: entity.page }) }, "Archived page")),
    h(
      "dl.fields",
      entity.fields.map((each) => field(spider, entity, each)),
    ),
    h("h3", "Earlier values"),
    history.length ? table(["Field", "Was", "Until"], history) : h("p.soft", "No value has been replaced."),
    entity.older > 0 &&
      h("p.soft", `${number(entity.older)} older ones are in `, h("code", "trotline export --history")),
  ];
}

function field(spider, { type, key }, { name, expects, text, files, more, flag, corrected, settable }) {
  const id = JSON.stringify([type, key, name]);
  const isEditing = ui.editing === id;
  const edit = h(
    "button.quiet",
    {
      "aria-label": `${isEditing ? "Stop editing" : "Edit"} ${name}`,
      onclick: () => set({ editing: !isEditing && id }),
    },
    isEditing ? "Close" : "Edit",
  );
  const value = files
    ? [files.map(stored), more > 0 && h("small", `and ${more} more`)]
    : h(text === null ? "span.soft" : "span.scraped.long", text ?? "–");
  return h(
    "div",
    h("dt", name),
    h(
      "dd",
      isEditing
        ? correction(
            spider,
            { type, key, field: name },
            { expects, value: text, corrected, focus: true, then: () => set({ editing: null }) },
          )
        : value,
      corrected && h("span.badge.busy", "Set by hand"),
      flag && h("p.flagged.pair.scraped", flag.raw && h("code.scraped", flag.raw), h("span", flag.cause)),
    ),
    settable && edit,
  );
}

function stored(file) {
  const name = file.url.split(/[?#]/)[0].split("/").at(-1);
  const save = file.src && h("a", { href: file.src, download: name }, `Save ${file.type}, ${bytes(file.size)}`);
  return h("figure.pair", isPicture(file) && picture(file), h("small.url", file.url), h("small", save || "Not stored"));
}
