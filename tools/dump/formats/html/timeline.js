// SPDX-License-Identifier: MIT
// Zooms the plots that strips.c wrote, and tells what is pointed at. All plots zoom together.

// These four are as in chart.c, whose pictures this script draws anew for each zoom.
const SLICES = 400, LEVELS = 25, LEAST_LEVEL = 2, MAX_TICKS = 6;
const LAST_LABEL = 0.8, SHORTEST_NS = 10;
// In pixels: how far a pointer may miss a piece, and how far it moves before it drags.
const REACH = 4;
// Shares of the width: the room beside what is zoomed to, a move, and the least step of an arrow.
const MARGIN = 0.1, MOVE = 0.25, HOP = 0.01;
const HELP = ["Point at a row to see what is there. Drag across it, or pinch, to zoom.",
	      "Keys: arrows point, Enter zooms to a piece, + and - zoom, Escape resets."];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const lengthOf = ({ from, to }) => to - from;
const middleOf = ({ from, to }) => (from + to) / 2;

function parseRange(text) {
	const [from, to] = text.split(" ").map(Number);

	return { from, to };
}

function readPlot(root) {
	const plot = {
		root,
		home: parseRange(root.dataset.window),
		fills: root.dataset.fills.split(";").map((fill) => fill.split(":")),
		notes: root.querySelector(".notes").textContent.split("\n"),
		head: root.querySelector(".head"),
		status: root.querySelector("[role=status]"),
	};

	plot.rows = [...root.querySelectorAll(".track")].map((track) => ({ plot, track }));
	return plot;
}

const plots = [...document.querySelectorAll(".timeline")].map(readPlot)
	.filter(({ home }) => lengthOf(home) > 0);
const run = plots.length ? parseRange(plots[0].root.dataset.run) : null;
const pointer = element("b", "", "pointer");

// The time on show, or null for each plot's own; the job or the drag that is marked across the
// rows; and the row, time and piece that are pointed at.
let zoomed = null, marked = null, cursor = null;

const viewOf = (plot) => zoomed ?? plot.home;

// Pieces

function piecesOf(row) {
	let end = 0;

	row.pieces ??= row.track.dataset.pieces.split(";").slice(0, -1).map((text) => {
		const [gap, length, note, ...fills] = text.split(" ");
		const from = end + Number(gap), heights = fills.map((fill) => fill.split("=").map(Number));

		end = from + Number(length);
		return { from, to: end, note, heights };
	});
	return row.pieces;
}

// The index of the first piece that ends after the time.
function indexAfter(pieces, time) {
	let low = 0, high = pieces.length;

	while (low < high) {
		const middle = (low + high) >> 1;

		if (pieces[middle].to > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

function pieceNear(row, time, reach) {
	const pieces = piecesOf(row), index = indexAfter(pieces, time);

	return [pieces[index], pieces[index - 1]]
		.find((piece) => piece && piece.from - reach <= time && time < piece.to + reach);
}

// Words

// A time into the run, with enough digits to tell apart two that differ by the step.
function moment(ns, step) {
	const power = clamp(Math.floor(Math.log10(ns) / 3), 0, 3);
	const digits = clamp(3 * power - Math.floor(Math.log10(step)), 0, 3 * power);

	return ns ? `${Number((ns / 1000 ** power).toFixed(digits))} ${STEPS.time[power][0]}` : "0";
}

function nameOf({ track }) {
	const lane = track.closest(".lane")?.querySelector(".name");
	const own = track.parentElement.querySelector(".name");

	return lane && lane !== own ? `${own.textContent} on ${lane.textContent}` : own.textContent;
}

function describeHeights({ plot, track: { dataset: { unit } } }, heights) {
	const whole = !unit && heights.length === 1 && heights[0].length === 1;
	const words = heights.map(([fill, height = 1]) => {
		const figure = whole ? "" : unit === "bytes" ? quantity(height, unit) : unit ? height :
			height < 0.005 ? "<1%" : `${Math.round(100 * height)}%`;

		return `${figure} ${plot.fills[fill][1]}`.trim();
	}).join(", ");

	return unit || whole ? words : `on average ${words}`;
}

function describe({ row, time, piece }) {
	const step = lengthOf(viewOf(row.plot)) / SLICES;

	if (!piece)
		return [`${nameOf(row)}: nothing`, `at ${moment(time, step)}`];
	const what = [row.plot.notes[piece.note], describeHeights(row, piece.heights)];

	return [`${nameOf(row)}: ${what.filter(Boolean).join("; ") || "nothing"}`,
		`${quantity(lengthOf(piece))} from ${moment(piece.from, Math.min(step, lengthOf(piece) / 10))}`];
}

// Drawing

const percentAt = (view, time) => 100 * clamp((time - view.from) / lengthOf(view), 0, 1);

// For each fill, its height and that of those under it in each slice.
function stack(row, view) {
	const pieces = piecesOf(row), scale = SLICES / lengthOf(view);
	const tops = row.plot.fills.map(() => new Float64Array(SLICES));

	for (let i = indexAfter(pieces, view.from); pieces[i]?.from < view.to; i++) {
		const left = Math.max((pieces[i].from - view.from) * scale, 0);
		const right = Math.min((pieces[i].to - view.from) * scale, SLICES);

		for (let slice = Math.floor(left); slice < right; slice++) {
			const width = Math.min(right, slice + 1) - Math.max(left, slice);

			for (const [fill, height = 1] of pieces[i].heights)
				tops[fill][slice] += height * width;
		}
	}
	const used = tops.map((heights) => heights.some(Boolean));

	tops.reduce((under, top) => top.forEach((_, slice) => (top[slice] += under[slice])) ?? top);
	return { tops, used };
}

function outline(top, all, full) {
	let points = "0 100%", before = 0;

	for (let slice = 0; slice <= SLICES; slice++) {
		const least = top[slice] === all[slice] ? LEAST_LEVEL : 0, x = (100 * slice) / SLICES;
		const level = top[slice] > 0 ?
			Math.max(Math.round((LEVELS * top[slice]) / Math.max(full, all[slice])), least) : 0;

		if (level !== before)
			points += `,${x}% ${100 - (before * 100) / LEVELS}%,${x}% ${100 - (level * 100) / LEVELS}%`;
		before = level;
	}
	return `clip-path:polygon(${points})`;
}

// A row in a closed lane waits until the lane is opened.
function drawRow(row) {
	if ((row.drawn ?? null) === zoomed || row.track.closest(".lane:not([open]) > div"))
		return;
	const { tops, used } = stack(row, viewOf(row.plot));
	const areas = tops.map((top, fill) => {
		const area = element("i", "", row.plot.fills[fill][0]);

		area.setAttribute("style", outline(top, tops.at(-1), row.track.dataset.full ?? 1));
		return area;
	});

	row.track.replaceChildren(...areas.filter((_, fill) => used[fill]).reverse());
	row.drawn = zoomed;
}

function drawAxis(plot) {
	const view = viewOf(plot), least = Math.max(lengthOf(view) / MAX_TICKS, 1);
	const power = 10 ** Math.floor(Math.log10(least));
	const step = power * [1, 2, 5, 10].find((times) => least <= times * power);
	const [origin, axis, figures] = plot.head.children;

	origin.textContent = view.from ? `time after ${moment(view.from, step / 100)}` : "time into the run";
	figures.textContent = zoomed ? "totals, not zoomed" : "";
	axis.replaceChildren();
	for (let time = 0; time < LAST_LABEL * lengthOf(view); time += step)
		axis.appendChild(element("span", moment(time, step)))
			.setAttribute("style", `left:${percentAt(view, view.from + time)}%`);
	plot.head.parentElement.setAttribute("style", `--tick:${percentAt(view, view.from + step)}%`);
}

// Gives the element the range's edges in the plot, for the style sheet.
function place(target, plot, { from, to }) {
	const view = viewOf(plot);

	target.setAttribute("style", `--from:${percentAt(view, from)}%;--to:${percentAt(view, to)}%`);
}

function drawMarks() {
	for (const plot of plots) {
		const [what, when] = cursor?.row.plot === plot ? describe(cursor) : HELP;
		const view = viewOf(plot);

		plot.status.replaceChildren(element(what === HELP[0] ? "small" : "b", what), element("small", when));
		if (plot.root.classList.toggle("marked", Boolean(marked?.to > view.from && marked.from < view.to)))
			place(plot.root, plot, marked);
	}
	pointer.remove();
	if (cursor)
		place(cursor.row.track.appendChild(pointer), cursor.row.plot,
		      cursor.piece ?? { from: cursor.time, to: cursor.time });
}

function draw() {
	for (const plot of plots) {
		drawAxis(plot);
		plot.rows.forEach(drawRow);
	}
	drawMarks();
}

// Zooming

function zoomTo(from, length) {
	const fitted = clamp(Math.round(length), Math.min(SHORTEST_NS, lengthOf(run)), lengthOf(run));
	const start = clamp(Math.round(from + (length - fitted) / 2), run.from, run.to - fitted);

	zoomed = { from: start, to: start + fitted };
	draw();
}

function zoomAround(range) {
	zoomTo(range.from - MARGIN * lengthOf(range), (1 + 2 * MARGIN) * lengthOf(range));
}

// The time keeps its place on the screen.
function magnify(view, factor, time) {
	zoomTo(time - (time - view.from) / factor, lengthOf(view) / factor);
}

function move(plot, share) {
	const view = viewOf(plot);

	zoomTo(view.from + share * lengthOf(view), lengthOf(view));
}

function centreOf(plot) {
	const view = viewOf(plot);

	return cursor?.time >= view.from && cursor.time <= view.to ? cursor.time : middleOf(view);
}

const ACTIONS = {
	in: (plot) => magnify(viewOf(plot), 2, centreOf(plot)),
	out: (plot) => magnify(viewOf(plot), 1 / 2, centreOf(plot)),
	earlier: (plot) => move(plot, -MOVE),
	later: (plot) => move(plot, MOVE),
	reset: () => {
		zoomed = marked = cursor = null;
		draw();
	},
};

// A job's row has one piece. The lanes that worked on the job are opened.
function showJob(id) {
	const row = plots.flatMap(({ rows }) => rows).find(({ track }) => track.parentElement.id === id);
	const [piece] = id && row ? piecesOf(row) : [];

	if (!piece)
		return;
	const lanes = [...document.querySelectorAll(".lane")];
	const worked = (lane) => lane.dataset.jobs.split(" ").includes(id);

	if (lanes.some(worked))
		lanes.forEach((lane) => (lane.open = worked(lane)));
	marked = piece;
	cursor = { row, time: middleOf(piece), piece };
	zoomAround(piece);
}

// The keyboard

function pointAt(row, time, reach = 0) {
	cursor = { row, time, piece: pieceNear(row, time, reach) };
	drawMarks();
}

// Goes to the next piece, but over those that are too narrow to see.
function stepAlong({ row, time, piece }, direction) {
	const view = viewOf(row.plot), pieces = piecesOf(row), hop = HOP * lengthOf(view);
	const goal = direction > 0 ? Math.max(time + hop, piece?.to ?? 0) :
		Math.min(time - hop, (piece?.from ?? time) - 1);
	const index = indexAfter(pieces, goal);
	const next = direction > 0 || pieces[index]?.from <= goal ? pieces[index] : pieces[index - 1];

	if (!next)
		return;
	const found = clamp(goal, next.from, next.to - 1);

	if (found < view.from || found >= view.to)
		zoomTo(found - lengthOf(view) / 2, lengthOf(view));
	pointAt(row, found);
}

function stepAcross({ row, time }, direction) {
	const rows = row.plot.rows.filter(({ track }) => !track.closest(".lane:not([open]) > div"));

	pointAt(rows[rows.indexOf(row) + direction] ?? row, time);
}

function keysOf(plot) {
	// The first arrow only shows where the keyboard is.
	const arrow = (step, direction) => () => {
		if (cursor?.row.plot === plot)
			step(cursor, direction);
		else
			pointAt(plot.rows[0], viewOf(plot).from);
		pointer.scrollIntoView({ block: "nearest" });
	};

	return {
		ArrowLeft: arrow(stepAlong, -1),
		ArrowRight: arrow(stepAlong, 1),
		ArrowUp: arrow(stepAcross, -1),
		ArrowDown: arrow(stepAcross, 1),
		Enter: () => cursor?.piece && zoomAround(cursor.piece),
		Escape: ACTIONS.reset,
		"+": () => ACTIONS.in(plot),
		"=": () => ACTIONS.in(plot),
		"-": () => ACTIONS.out(plot),
	};
}

// Pointers. A mouse drags out a range to zoom to. One finger moves the plot, and two stretch it.

// Where each pointer that is down is; and where the gesture began, and what was then on show.
const held = new Map();
let gesture = null;

function timeAt({ track }, view, x) {
	const box = track.getBoundingClientRect();

	return view.from + ((x - box.left) / box.width) * lengthOf(view);
}

function pointWith(row, x) {
	const view = viewOf(row.plot), time = timeAt(row, view, x);

	pointAt(row, time, timeAt(row, view, x + REACH) - time);
}

// Keeps the times that the fingers came down on under them.
function follow({ row, view, starts }) {
	const [from, other] = starts, [to, otherTo] = held.values();
	const factor = starts.length > 1 ? Math.max(Math.abs(otherTo - to), REACH) /
		Math.max(Math.abs(other - from), REACH) : 1;
	const stretched = { from: 0, to: lengthOf(view) / factor };

	zoomTo(timeAt(row, view, from) - timeAt(row, stretched, to), lengthOf(stretched));
}

function drag({ pointerId, pointerType, clientX }) {
	const { row, view, starts } = gesture;

	held.set(pointerId, clientX);
	gesture.moved ||= starts.length > 1 || Math.abs(clientX - starts[0]) > REACH;
	if (gesture.moved && pointerType === "touch") {
		follow(gesture);
	} else if (gesture.moved) {
		const ends = [starts[0], clientX].map((x) => clamp(timeAt(row, view, x), view.from, view.to));

		marked = gesture.range = { from: Math.min(...ends), to: Math.max(...ends) };
		drawMarks();
	}
}

function listenToPointers(row) {
	const { plot, track } = row;
	const begin = () => {
		gesture = held.size ? { row, view: viewOf(plot), starts: [...held.values()] } : null;
	};

	track.onpointerdown = ({ button, pointerId, clientX }) => {
		if (button)
			return;
		track.setPointerCapture(pointerId);
		held.set(pointerId, clientX);
		begin();
		pointWith(row, clientX);
	};
	track.onpointermove = (event) => (held.has(event.pointerId) ? drag(event) : pointWith(row, event.clientX));
	track.onpointerup = track.onpointercancel = ({ pointerId }) => {
		const range = gesture?.range;

		held.delete(pointerId);
		begin();
		if (range) {
			marked = null;
			zoomTo(range.from, lengthOf(range));
		}
	};
	// A click on a lane's track would open or close the lane.
	track.onclick = (event) => event.preventDefault();
	// A touchpad's pinch comes as the wheel with Ctrl. The plain wheel is left to scroll the page.
	track.addEventListener("wheel", (event) => {
		const view = viewOf(plot);

		if (event.ctrlKey)
			magnify(view, 2 ** clamp(-event.deltaY / 100, -1, 1), timeAt(row, view, event.clientX));
		else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
			move(plot, event.deltaX / track.clientWidth);
		else
			return;
		event.preventDefault();
	}, { passive: false });
}

for (const plot of plots) {
	const { root, rows } = plot, keys = keysOf(plot);

	root.tabIndex = 0;
	root.querySelector(".zoom").hidden = false;
	// Enter on a button or a lane keeps its usual meaning.
	root.onkeydown = (event) => {
		if (event.key !== "Enter" || !event.target.matches("button, summary"))
			obey(keys, event);
	};
	root.onclick = ({ target }) => void ACTIONS[target.dataset.does]?.(plot);
	root.addEventListener("toggle", () => rows.forEach(drawRow), true);
	rows.forEach(listenToPointers);
}
// A link that is followed a second time changes no address.
addEventListener("click", ({ target }) => showJob(target.closest("a")?.hash.slice(1)));
addEventListener("hashchange", () => showJob(location.hash.slice(1)));
drawMarks();
showJob(location.hash.slice(1));
