// SPDX-License-Identifier: GPL-2.0
// What inspect-pages asks of a page, from inside it.

function all(selector) {
	return [...document.querySelectorAll(selector)];
}

function distinct(values) {
	return [...new Set(values)].sort();
}

function describeFocus() {
	const element = document.activeElement;
	const order = all("a[href], summary, button, input, select, [tabindex='0']")
		.filter((e) => e.checkVisibility());
	const style = getComputedStyle(element);
	const box = element.getBoundingClientRect();

	return {
		tag: element.localName,
		text: element.textContent.slice(0, 40),
		place: order.indexOf(element),
		last: element === order.at(-1),
		ring: style.outlineStyle !== "none" && parseFloat(style.outlineWidth) >= 2,
		on_screen: box.bottom > 0 && box.top < innerHeight,
		in_main: Boolean(element.closest("main")),
		open: Boolean(element.parentElement.open),
	};
}

function openAndDescribe() {
	all("details").forEach((details) => (details.open = true));
	return {
		title: document.title,
		text: document.body.innerText,
		headings: all("h2").map((heading) => heading.textContent),
		policy: all("meta[http-equiv=Content-Security-Policy]")[0]?.content ?? "",
		tags: distinct(all("*").map((element) => element.localName)),
		attributes: distinct(all("*").flatMap((element) => element.getAttributeNames())),
		// A browser drops a declaration that it cannot read, such as a width of "nan%".
		dropped_styles: all("[style]")
			.filter((e) => e.style.length < e.getAttribute("style").split(";").length)
			.map((element) => element.getAttribute("style")),
	};
}

// The next two are as WCAG 2 defines them.
function luminance(colour) {
	const [red, green, blue] = colour.match(/[\d.]+/g).map((byte) => {
		const level = byte / 255;

		return level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4;
	});

	return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(one, other) {
	return (Math.max(one, other) + 0.05) / (Math.min(one, other) + 0.05);
}

function backdrop(element) {
	if (!element)
		return 1;
	const colour = getComputedStyle(element).backgroundColor;

	return colour === "rgba(0, 0, 0, 0)" ? backdrop(element.parentElement) : luminance(colour);
}

function visibleTexts() {
	const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	const nodes = [];

	while (walker.nextNode()) {
		if (walker.currentNode.data.trim() && walker.currentNode.parentElement.checkVisibility())
			nodes.push(walker.currentNode);
	}
	return nodes;
}

// The middle half of each line of a text, as far as its element does not clip it.
function linesOf(node) {
	const range = document.createRange();
	const clips = getComputedStyle(node.parentElement).overflowX !== "visible";
	const limit = clips ? node.parentElement.getBoundingClientRect().right : Infinity;

	range.selectNode(node);
	return [...range.getClientRects()].map((box) => ({
		node,
		left: box.left,
		right: Math.min(box.right, limit),
		top: box.top + box.height / 4,
		bottom: box.bottom - box.height / 4,
	}));
}

// Cells cannot overlap, and those of a table that scrolls reach under its neighbours.
function overlaps(nodes) {
	const lines = nodes.filter((node) => !node.parentElement.closest("table, .skip"))
		.flatMap(linesOf).sort((a, b) => a.top - b.top);
	const found = [];

	lines.forEach((line, index) => {
		for (let i = index + 1; i < lines.length && lines[i].top < line.bottom; i++) {
			const other = lines[i];

			if (other.node !== line.node &&
			    Math.min(line.right, other.right) - Math.max(line.left, other.left) > 1)
				found.push(`${line.node.data} | ${other.node.data}`);
		}
	});
	return found;
}

// Pairs of a legend's entries that only their hue tells apart.
function alikeInGrey(legend) {
	const swatches = [...legend.querySelectorAll("i")];
	const pattern = (swatch) => getComputedStyle(swatch).backgroundImage;

	return swatches.flatMap((one, index) => swatches.slice(index + 1)
		.filter((other) => pattern(one) === pattern(other) &&
				   contrast(backdrop(one), backdrop(other)) < 3)
		.map((other) => `${one.parentElement.innerText} | ${other.parentElement.innerText}`));
}

function describeView() {
	const nodes = visibleTexts();
	const ratio = ({ parentElement }) =>
		contrast(luminance(getComputedStyle(parentElement).color), backdrop(parentElement));

	return {
		dark: backdrop(document.body) < 0.5,
		texts: nodes.length,
		faint: distinct(nodes.filter((node) => ratio(node) < 4.5).map((node) => node.data)),
		overlaps: overlaps(nodes),
		too_wide: document.documentElement.scrollWidth > innerWidth,
		alike: all(".legend").flatMap(alikeInGrey),
	};
}

// The middle of the flame graphs' first box or button with this text, which is brought into view.
function placeOf(text) {
	const element = all("#flame-graph > *, #flame button").find((e) => e.textContent === text);

	element.scrollIntoView({ block: "center" });
	const box = element.getBoundingClientRect();

	return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
}

// Lists have a "|" around each item. A box comes with its width on the screen, in percent.
function describeFlame() {
	const whole = all("#flame-graph")[0].getBoundingClientRect().width;
	const list = (selector, describe = (e) => e.textContent) =>
		`|${all(selector).slice(0, 40).map(describe).join("|")}|`;
	const width = (box) => Math.round((100 * box.getBoundingClientRect().width) / whole + 0.01);

	return {
		boxes: list("#flame-graph > *", (box) => `${box.textContent} ${width(box)}`),
		marked: list("#flame-graph > .match"),
		less: list("#flame-graph > .less"),
		detail: list("#flame-detail > *"),
		matched: all("#flame-matched")[0].textContent,
		functions: list("#flame-functions tr", (row) => row.innerText.replaceAll("\t", " ")),
	};
}
