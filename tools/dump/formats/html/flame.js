// SPDX-License-Identifier: MIT
// Draws the flame graphs from what flame.c wrote. Names only ever become text nodes.

// A narrower share of the graph is drawn as part of a crowd, or has no label.
const LEAST_DRAWN = 0.002, LEAST_LABELLED = 0.02;
const MAX_BOXES = 4000, MAX_ROWS = 300, FUNCTIONS_SHOWN = 12;
const LONG_NAME = 32, MAX_NESTING = 8;
// A call's numbers are its name, its self weights, and from here on its own.
const OWN_FIELD = 3;
// The stage menu's first two choices.
const BY_STAGE = 0, MERGED = 1;

const part = (id) => document.getElementById(`flame-${id}`);
const names = part("names").textContent.split("\n");
const ALL = names.push("all") - 1;
const differential = Boolean(part("width"));
const graph = part("graph"), views = [...document.querySelectorAll(".calls")];

// The view, its stages, the root on show, the call that fills the width, and the keyboard's place.
let view, stages, root, zoomed, cursor;
// The stages that a finding's link has merged, as the last choice of the menu, if it is there.
let linked;
// The call of each box; which names match the search; and the outermost calls that do.
let boxes, matching, matches;

// The tree. Weights are per run: a and b with the callees, selfA and selfB without.
// ownA and ownB are as those, but with the runtime's waits and allocations moved to their callers.

function newCall(name, parent) {
	const call = {
		name, parent, children: [], selfA: 0, selfB: 0, ownA: 0, ownB: 0, a: 0, b: 0, found: false,
	};

	// Most have one callee, and push() would make room for many.
	if (parent?.children.length)
		parent.children.push(call);
	else if (parent)
		parent.children = [call];
	return call;
}

// Stacks can be too deep for recursion.
function walk(top, enter, leave) {
	const path = [top], next = [0];

	enter?.(top);
	while (path.length) {
		const child = path.at(-1).children[next[next.length - 1]++];

		if (child) {
			enter?.(child);
			path.push(child);
			next.push(0);
		} else {
			const done = path.pop();

			next.pop();
			leave?.(done);
		}
	}
}

function heavierFirst(one, other) {
	return other.a + other.b - one.a - one.b || (names[one.name] < names[other.name] ? -1 : 1);
}

// Its callees must have been added up.
function addUp(call) {
	call.a = call.selfA;
	call.b = call.selfB;
	for (const child of call.children) {
		call.a += child.a;
		call.b += child.b;
	}
	if (call.children.length > 1)
		call.children.sort(heavierFirst);
}

// It goes by character, since a regular expression's matches would take most of the page's load.
function parse({ dataset, textContent }) {
	const [runsA, runsB] = dataset.runs.split(" ").map((runs) => Number(runs) || 1);
	const step = Number(dataset.step), top = newCall(ALL, null), fields = [0, 0, 0, 0, 0];
	let call = top, field = 0;

	for (let i = 0; i < textContent.length; i++) {
		const letter = textContent[i];

		if (letter === "(") {
			call = newCall(fields[0], call);
			call.selfA = (fields[1] * step) / runsA;
			call.selfB = (fields[2] * step) / runsB;
			call.ownA = field < OWN_FIELD ? call.selfA : (fields[OWN_FIELD] * step) / runsA;
			call.ownB = field < OWN_FIELD ? call.selfB : (fields[OWN_FIELD + 1] * step) / runsB;
			fields[0] = fields[1] = fields[2] = fields[3] = fields[4] = field = 0;
		} else if (letter === ")") {
			addUp(call);
			call = call.parent;
		} else if (letter === ":") {
			field++;
		} else if (letter === "=") {
			field = OWN_FIELD;
		} else {
			fields[field] = fields[field] * 16 + "0123456789abcdef".indexOf(letter);
		}
	}
	addUp(top);
	return top;
}

function merge(calls, name = ALL) {
	const top = newCall(name, null), pending = [[top, calls]];

	while (pending.length) {
		const [sum, parts] = pending.pop(), byName = new Map();

		for (const { selfA, selfB, ownA, ownB, children } of parts) {
			sum.selfA += selfA;
			sum.selfB += selfB;
			sum.ownA += ownA;
			sum.ownB += ownB;
			for (const child of children)
				byName.get(child.name)?.push(child) ?? byName.set(child.name, [child]);
		}
		byName.forEach((alike, callee) => pending.push([newCall(callee, sum), alike]));
	}
	walk(top, null, addUp);
	return top;
}

const above = (call) => (call === root ? null : call.parent);
const isStage = (call) => call.parent === stages || call === linked;

function isWithin(call, top) {
	while (call && call !== top)
		call = call.parent;
	return Boolean(call);
}

// Figures

const amount = (value) => quantity(value, view.dataset.unit);

function percent(share, whole) {
	const value = whole ? (100 * share) / whole : 0;

	return value && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

// Means of unlike numbers of runs can differ by rounding alone.
const delta = (a, b) => (Math.abs(b - a) > 1e-9 * a ? b - a : 0);
const sign = (value) => (value < 0 ? "-" : value > 0 ? "+" : "");
const change = (a, b) => sign(delta(a, b)) + amount(Math.abs(delta(a, b)));

function describe({ a, b, selfA, selfB }) {
	if (!differential)
		return `${amount(a)}, ${percent(a, root.a)} of ${names[root.name]}; self ${amount(selfA)}`;
	const how = !a ? "only in B" : !b ? "only in A" :
		sign(delta(a, b)) + percent(Math.abs(delta(a, b)), a);

	return `A ${amount(a)}, B ${amount(b)}: ${change(a, b)} (${how}); self ${change(selfA, selfB)}`;
}

// Drawing

function showDetail(call) {
	part("detail").replaceChildren(element("b", names[call.name]), element("span", describe(call)));
}

function widths() {
	const choice = part("width")?.value;

	return ({ a, b }) => (choice === "A" ? a : choice === "B" ? b : a + b);
}

// The boxes under the zoomed call, row by row. Callees too narrow to draw make one crowd.
function layOut(least) {
	const width = widths(), whole = width(zoomed);
	const placed = [{ call: zoomed, left: 0, size: 1, depth: 0 }];

	for (const { call, left, depth, crowd } of placed) {
		const rest = { left, size: 0, depth: depth + 1, crowd: true };

		for (const child of crowd || !whole ? [] : call.children) {
			const size = width(child) / whole;

			if (size >= least && depth < MAX_ROWS) {
				placed.push({ call: child, left: rest.left, size, depth: depth + 1 });
				rest.left += size;
			} else if (size) {
				rest.size += size;
				if (!rest.call || (child.found && !rest.call.found))
					rest.call = child;
			}
		}
		if (rest.size >= least / 4)
			placed.push(rest);
		if (placed.length > MAX_BOXES)
			return layOut(least * 2);
	}
	return placed;
}

// The same name has the same colour everywhere, from red to yellow.
function hueOf(name) {
	return [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 9973, 0) % 44 + 4;
}

// Template arguments would push a long name's last part, which says the most, out of its box.
function labelOf(name) {
	let label = name;

	for (let depth = 0; name.length > LONG_NAME && depth < MAX_NESTING; depth++)
		label = label.replace(/(?<=[\w)])<[^<>]*>/g, "");
	return label;
}

function drawBox({ call, left, size, depth, crowd }, rowsAbove) {
	const name = names[call.name], moved = differential && !crowd ? delta(call.a, call.b) : 0;
	const mark = moved > 0 ? "\u25b2 " : moved < 0 ? "\u25bc " : "";
	const box = element("div", size < LEAST_LABELLED || crowd ? "" : mark + labelOf(name));
	let colour = `--hue:${isStage(call) ? 165 : hueOf(name)}`;

	if (moved) {
		box.classList.add(moved > 0 ? "more" : "less");
		colour = `--heat:${Math.sqrt(Math.abs(moved) / Math.max(call.a, call.b)).toFixed(2)}`;
	} else if (differential || crowd || call.name === ALL) {
		box.classList.add("plain");
	}
	box.classList.toggle("above", depth < 0);
	box.classList.toggle("crowd", Boolean(crowd));
	box.classList.toggle("match", crowd ? call.found : matching[call.name]);
	box.setAttribute("style",
			 `left:${100 * left}%;width:${100 * size}%;--depth:${depth + rowsAbove};${colour}`);
	box.title = crowd ? `Calls too narrow to draw, such as ${name}` : name;
	boxes.set(box, call);
	return box;
}

// Returns the box, if the call has one.
function moveCursor(call) {
	let found;

	cursor = call;
	boxes.forEach((other, box) => {
		if (box.classList.toggle("cursor", other === call))
			found = box;
	});
	showDetail(call);
	return found;
}

// Recursion counts once in a function's total.
function sumFunctions() {
	const sums = new Array(2 * names.length).fill(null);
	// A program and its unnamed code have one name, as in "[gzip]".
	const key = (call) => call.name + (isStage(call) ? names.length : 0);
	let ownedA = 0, ownedB = 0;

	walk(zoomed, (call) => {
		const sum = sums[key(call)] ??= { name: call.name, selfA: 0, selfB: 0, a: 0, b: 0, open: 0 };

		sum.selfA += call.ownA;
		sum.selfB += call.ownB;
		ownedA += call.ownA;
		ownedB += call.ownB;
		if (!sum.open++) {
			sum.a += call.a;
			sum.b += call.b;
		}
	}, (call) => sums[key(call)].open--);
	// A zoom within the runtime leaves out the function that owns its weight.
	sums[key(zoomed)].selfA += delta(ownedA, zoomed.a);
	sums[key(zoomed)].selfB += delta(ownedB, zoomed.b);
	return sums.filter(Boolean);
}

function drawFunctions() {
	const searching = Boolean(part("search").value), table = part("functions");
	const size = ({ selfA, selfB }) => Math.abs(delta(selfA, selfB));
	const headings = differential ? ["self in A", "self in B", "change", "with callees"] :
					["self", "share", "with callees", "share"];
	const figures = ({ a, b, selfA, selfB }) => (differential ?
		[amount(selfA), amount(selfB), change(selfA, selfB), change(a, b)] :
		[amount(selfA), percent(selfA, root.a), amount(a), percent(a, root.a)]);
	const sums = sumFunctions().filter((sum) => (searching ? matching[sum.name] : size(sum)))
		.sort((one, other) => size(other) - size(one)).slice(0, FUNCTIONS_SHOWN);
	const addRow = (section, tag, name, cells) => {
		const row = section.insertRow();

		row.append(element("th", name, "name"));
		cells.forEach((text, i) => (row.appendChild(element(tag, text, "figure")).dataset.label = headings[i]));
	};

	table.replaceChildren();
	addRow(table.createTHead(), "th", `${searching ? "matches" : "functions"} in the zoom`, headings);
	const body = table.createTBody();

	sums.forEach((sum) => addRow(body, "td", names[sum.name], figures(sum)));
}

function draw() {
	const placed = layOut(LEAST_DRAWN), rowsBelow = placed.at(-1).depth + 1;
	let rowsAbove = 0;

	for (let call = above(zoomed); call; call = above(call))
		placed.push({ call, left: 0, size: 1, depth: -++rowsAbove });
	boxes = new Map();
	graph.replaceChildren(...placed.map((box) => drawBox(box, rowsAbove)));
	graph.setAttribute("style", `--rows:${rowsAbove + rowsBelow}`);
	moveCursor(cursor);
	drawFunctions();
}

function zoom(call) {
	zoomed = cursor = call;
	draw();
}

// Searching

// Null for a pattern that is not one.
function matcher(text) {
	if (!/^\/.+\/$/.test(text))
		return (name) => name.toLowerCase().includes(text.toLowerCase());
	try {
		const pattern = new RegExp(text.slice(1, -1));

		return (name) => pattern.test(name);
	} catch {
		return null;
	}
}

function search() {
	const text = part("search").value, test = text ? matcher(text) : null;
	let open = 0;

	matching = names.map((name, index) => index !== ALL && Boolean(test?.(name)));
	matches = [];
	walk(root, (call) => {
		if (matching[call.name] && !open++)
			matches.push(call);
	}, (call) => {
		open -= matching[call.name];
		call.found = matching[call.name] || call.children.some((child) => child.found);
	});
	matches.sort(heavierFirst);

	const share = (side) => {
		const sum = matches.reduce((before, call) => before + call[side], 0);

		return `${percent(sum, root[side])} (${amount(sum)})`;
	};

	part("matched").value = !text ? "" : !test ? "Not a valid pattern" :
		!matches.length ? "No match" :
		differential ? `Matched ${share("a")} of A, ${share("b")} of B` : `Matched ${share("a")}`;
}

// Choosing

function chooseStage() {
	const choice = part("stage").selectedIndex;

	root = choice === BY_STAGE ? stages : choice === MERGED ? merge(stages.children) :
		stages.children[choice - MERGED - 1] ?? linked;
	search();
	zoom(root);
}

// The stage stays chosen if the new view has it.
function chooseView(data, button) {
	const menu = part("stage"), chosen = menu.value;

	for (const other of part("views").children)
		other.setAttribute("aria-pressed", other === button);
	view = data;
	stages = parse(view);
	menu.replaceChildren(new Option(`All, by ${menu.previousSibling.data.trim().toLowerCase()}`, "by stage"),
			     new Option("All, merged", "merged"),
			     ...stages.children.map(({ name }) => new Option(names[name], name)));
	menu.value = chosen;
	menu.selectedIndex = Math.max(menu.selectedIndex, BY_STAGE);
	chooseStage();
}

// A finding's link names a view, and the stages or the threads to show of it.
function followLink({ view: title, place, roots }) {
	const wanted = new Set(roots.split("\n")), menu = part("stage");

	part("search").value = "";
	[...part("views").children].find((button) => button.textContent === title).click();
	const calls = stages.children.filter(({ name }) => wanted.has(names[name]));

	if (calls.length > 1) {
		linked = merge(calls, names.push(place) - 1);
		menu.add(new Option(place, "linked"));
	}
	menu.value = calls.length > 1 ? "linked" : calls[0]?.name ?? "by stage";
	chooseStage();
}

// A call that has no box of its own is zoomed to, so the keyboard reaches every one.
function goTo(call) {
	if (!call)
		return;
	const box = moveCursor(call);

	if (!box || box.classList.contains("crowd")) {
		zoomed = isWithin(call.parent, zoomed) && call.parent !== zoomed ? call.parent : call;
		draw();
	}
	if (!moveCursor(call))
		zoom(call);
	moveCursor(call).scrollIntoView({ block: "nearest" });
}

function sibling(offset) {
	const row = above(cursor)?.children ?? [];

	return row[row.indexOf(cursor) + offset];
}

const KEYS = {
	ArrowUp: () => goTo(above(cursor)),
	ArrowDown: () => goTo(cursor.children.find((child) => isWithin(zoomed, child)) ?? cursor.children[0]),
	ArrowLeft: () => goTo(sibling(-1)),
	ArrowRight: () => goTo(sibling(1)),
	Enter: () => zoom(cursor),
	Escape: () => zoom(root),
	"/": () => part("search").focus(),
};

graph.onkeydown = (event) => obey(KEYS, event);
graph.onclick = ({ target }) => void (boxes.has(target) && zoom(boxes.get(target)));
graph.onpointerover = ({ target }) => showDetail(boxes.get(target) ?? cursor);
graph.onpointerleave = () => showDetail(cursor);
part("stage").onchange = chooseStage;
part("width")?.addEventListener("change", draw);
part("reset").onclick = () => zoom(root);
part("search").oninput = () => {
	search();
	draw();
};
part("search").onkeydown = ({ key }) => {
	if (key === "Enter" && matches.length)
		zoom(matches[(matches.indexOf(zoomed) + 1) % matches.length]);
};
for (const data of views) {
	const button = part("views").appendChild(element("button", data.dataset.title));

	button.onclick = () => chooseView(data, button);
}
for (const link of document.querySelectorAll("a[data-view]"))
	link.onclick = () => followLink(link.dataset);
document.getElementById("flame").hidden = false;
part("views").children[Math.max(views.findIndex((data) => data.textContent), 0)].click();
