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
		dead_links: all("a").map((link) => link.hash).filter((hash) => !document.getElementById(hash.slice(1))),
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
	// What sticks to the top of the screen covers whatever is scrolled under it.
	scrollTo(0, 0);
	const nodes = visibleTexts();
	const ratio = ({ parentElement }) =>
		contrast(luminance(getComputedStyle(parentElement).color), backdrop(parentElement));

	return {
		dark: backdrop(document.body) < 0.5,
		texts: nodes.length,
		faint: distinct(nodes.filter((node) => ratio(node) < 4.5).map((node) => node.data)),
		overlaps: overlaps(nodes),
		too_wide: document.documentElement.scrollWidth > innerWidth,
		cut_off: all(".table").filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.ariaLabel),
		alike: all(".legend").flatMap(alikeInGrey),
	};
}

function focusOn(id) {
	const element = document.getElementById(id);

	(element.querySelector(".timeline") ?? element).focus();
}

// The middle of the first box, button or link with this text, which is brought into view.
function placeOf(text) {
	const element = all("#flame-graph > *, button, main a").find((e) => e.textContent === text);

	element.scrollIntoView({ block: "center" });
	const box = element.getBoundingClientRect();

	return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
}

function trackOf(label) {
	return all(".timeline .name").findLast((e) => e.textContent === label).nextElementSibling;
}

// Places along the last row with this label, which is brought into view.
function placesIn(label, percents) {
	trackOf(label).scrollIntoView({ block: "center" });
	const box = trackOf(label).getBoundingClientRect();

	return percents.map((percent) => ({ x: box.left + (box.width * percent) / 100, y: box.top + box.height / 2 }));
}

// A list has a "|" around each item.
function list(selector, describe = (e) => e.textContent) {
	return `|${all(selector).slice(0, 40).map(describe).join("|")}|`;
}

// Where an area rises and falls, in percent.
function edgesOf(area) {
	return distinct([...area.style.clipPath.matchAll(/([\d.]+)% [\d.]+%/g)].map((match) => Number(match[1])))
		.sort((a, b) => a - b).join("-");
}

function describeTimeline() {
	const onScreen = (e) => e.contains(document.elementFromPoint(e.getBoundingClientRect().left + 2,
								     e.getBoundingClientRect().top + 8));

	return {
		told: list(".zoom:not([hidden]) p > *"),
		axis: list("#threads .head > :first-child, #threads .axis > *"),
		course_axis: list("#course .head > :first-child, #course .axis > *"),
		spans: list("#threads .lane[open] > div .span", edgesOf),
		open_lanes: list(".lane[open] > summary .name"),
		closed_lanes: list(".lane:not([open]) > summary .name"),
		band: list("#threads .marked", (e) => e.getAttribute("style").replace(/\.\d+/g, "")),
		target: list(":target", (e) => `${e.id} ${onScreen(e.querySelector("h2, .name") ?? e) ? "seen" : "unseen"}`),
		controls: `|${all("button, input, select").filter((e) => e.checkVisibility()).length}|`,
	};
}

// A box comes with its width on the screen, in percent.
function describeFlame() {
	const whole = all("#flame-graph")[0]?.getBoundingClientRect().width;
	const width = (box) => Math.round((100 * box.getBoundingClientRect().width) / whole + 0.01);

	return {
		boxes: list("#flame-graph > *", (box) => `${box.textContent} ${width(box)}`),
		marked: list("#flame-graph > .match"),
		less: list("#flame-graph > .less"),
		detail: list("#flame-detail > *"),
		matched: all("#flame-matched")[0]?.textContent,
		chosen: list("#flame [aria-pressed=true], #flame option:checked, #flame-search", (e) => e.textContent || e.value),
		functions: list("#flame-functions tr", (row) => row.innerText.replaceAll("\t", " ")),
	};
}
