// As many images as fit without scrolling, any of which can be selected.
import { $, draw, element, wrapped } from "./dom.js";
import { Pictures, picture } from "./pictures.js";

const MAX_TILES = 60;

export class Tiles {
  selected = new Set();
  #items = [];
  #pictures = new Pictures();

  constructor(parent) {
    this.parent = parent;
  }

  // Lays the tiles out for the space that there is now, and gives their number.
  fit() {
    const { clientWidth: width, clientHeight: height } = this.parent;
    const side = Math.max(width < 600 ? 115 : 185, Math.sqrt((width * height) / MAX_TILES / 0.85));
    const [columns, rows] = [width / side, height / side / 0.85].map((n) => Math.max(Math.floor(n), 1));
    this.parent.style.gridTemplate = `repeat(${rows}, minmax(0, 1fr)) / repeat(${columns}, minmax(0, 1fr))`;
    return columns * rows;
  }

  pictureOf = (item) => this.#pictures.get(item.frames[item.shown], "small");

  // `caption(item)` gives the text and the class of its caption. The `coming` items are fetched.
  show(items, coming, caption, otherwise) {
    this.#items = items;
    this.#pictures.keep([...items, ...coming].map((item) => [item.frames[item.shown], "small"]));
    this.selected = new Set(items.map(({ name }) => name).filter((name) => this.selected.has(name)));
    draw(this.parent, [items.map((item) => [item.name, caption(item)]), otherwise], () =>
      items.length ? items.map((item) => this.#tile(item, ...caption(item))) : [element("p", {}, otherwise)],
    );
    this.#mark();
  }

  select(names) {
    this.selected = new Set(names);
    this.#mark();
  }

  zoom() {
    const item = this.#items.find(({ name }) => name === [...this.selected].at(-1));
    if (item) enlarge(item);
  }

  #tile(item, text, className) {
    const caption = element("span", { className: `caption ${className}` }, wrapped(text));
    if (item.size > 1) caption.append(element("small", {}, `×${item.size}`));
    const onclick = () => {
      if (!this.selected.delete(item.name)) this.selected.add(item.name);
      this.#mark();
    };
    const properties = { className: "tile", title: item.name, onclick, ondblclick: () => enlarge(item) };
    return element("button", properties, this.pictureOf(item), caption);
  }

  #mark() {
    for (const tile of this.parent.querySelectorAll(".tile")) tile.ariaPressed = this.selected.has(tile.title);
  }
}

function enlarge(item) {
  $("closer").replaceChildren(picture(item.frames[item.shown], "screen"), element("p", {}, item.name));
  $("closer").showModal();
}

$("closer").onclick = () => $("closer").close();
