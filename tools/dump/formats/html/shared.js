// SPDX-License-Identifier: MIT
// What both scripts begin with. Each is a module, so their names do not meet.

const STEPS = {
	time: [["ns", 1000], ["us", 1000], ["ms", 1000], ["s", 60], ["min", 60], ["h"]],
	bytes: [["B", 1024], ["KiB", 1024], ["MiB", 1024], ["GiB", 1024], ["TiB"]],
};

// Three digits, as quantity.c gives them. Any unit but "bytes" is taken for nanoseconds.
function quantity(value, unit) {
	for (const [name, next] of STEPS[unit === "bytes" ? "bytes" : "time"]) {
		if (value < 999.5 || !next)
			return value ? `${value.toFixed((value < 99.95) + (value < 9.995))} ${name}` : "0";
		value /= next;
	}
}

function element(tag, text, className) {
	return Object.assign(document.createElement(tag), { textContent: text },
			     className && { className });
}

// Does what @keys has for the event's key, unless the browser or the system may want it.
function obey(keys, event) {
	if (Object.hasOwn(keys, event.key) && !event.altKey && !event.ctrlKey && !event.metaKey) {
		event.preventDefault();
		keys[event.key](event);
	}
}

