// SPDX-License-Identifier: MIT
/* Runs top on a terminal: draws a pane for each table, and handles keys and signals. */
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <curses.h>

#include "cmd/cli.h"
#include "cmd/top/top.h"
#include "base/unicode.h"

#define SUMMARY_LINES 3
/* The lines that a pane's title and headings take. */
#define PANE_HEAD 2
/* If the window has fewer lines than this for each pane, only the chosen pane is shown. */
#define PANE_LEAST (PANE_HEAD + 3)
#define KEYS "q quit  tab table  z zoom  left/right sort  r reverse  up/down/pgup/pgdn scroll"

struct pane {
	struct top_table table;
	long first; /* the first row shown; drawing brings it back into range */
	int lines; /* its height, with the title and headings */
	int page; /* rows that fit */
};

struct view {
	const struct top_run *run;
	struct pane panes[TOP_SUBJECTS];
	int chosen;
	bool zoomed;
};

/* Text that is printed into memory, and then copied to the screen. */
struct sheet {
	FILE *out;
	char *text;
	size_t size;
};

static struct {
	SCREEN *screen;
	FILE *keys;
	int signals;
	sigset_t mask_before;
} terminal;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* Ncurses ignores SIGTSTP during each refresh, and so can lose one, unless it finds a handler. */
static void never_called(int number)
{
}

/*
 * Blocks the signals and returns a signalfd for them. This comes before ncurses starts, so that no
 * signal can end the program while the terminal's modes are changed.
 */
static int take_signals(void)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGABRT,
				     SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU };
	sigset_t taken;

	sigemptyset(&taken);
	sigaddset(&taken, SIGWINCH);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (!is_ignored(fatal[i]))
			sigaddset(&taken, fatal[i]);
	}
	if (!is_ignored(SIGTSTP)) {
		sigaddset(&taken, SIGTSTP);
		signal(SIGTSTP, never_called);
	}
	sigprocmask(SIG_BLOCK, &taken, &terminal.mask_before);
	return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void restore_terminal(void)
{
	if (terminal.screen) {
		endwin();
		delscreen(terminal.screen);
	}
	terminal.screen = NULL;
}

static void close_screen(void)
{
	static const int handled_by_curses[] = { SIGINT, SIGTERM, SIGTSTP };

	restore_terminal();
	for (size_t i = 0; i < ARRAY_SIZE(handled_by_curses); i++) {
		if (!is_ignored(handled_by_curses[i]))
			signal(handled_by_curses[i], SIG_DFL);
	}
	if (terminal.keys && terminal.keys != stdin)
		fclose(terminal.keys);
	if (terminal.signals >= 0)
		close(terminal.signals);
	sigprocmask(SIG_SETMASK, &terminal.mask_before, NULL);
}

static const char *start_curses(void)
{
	terminal.signals = take_signals();
	if (terminal.signals < 0)
		return strerror(errno);
	terminal.keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keys)
		return "there is no terminal to read keys from";
	terminal.screen = newterm(NULL, stdout, terminal.keys);
	if (!terminal.screen)
		return "TERM names no terminal that this machine knows";
	return tigetstr("cup") ? NULL : "this terminal cannot move its cursor";
}

bool top_screen_open(void)
{
	const char *obstacle;

	setlocale(LC_CTYPE, "");
	obstacle = start_curses();
	if (obstacle) {
		close_screen();
		complain("printing plain lines, because %s", obstacle);
		return false;
	}
	if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		text_use_ascii();
	atexit(restore_terminal);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	/* Without this, a key that is waiting would cut a refresh short. */
	typeahead(-1);
	return true;
}

static void sheet_open(struct sheet *sheet)
{
	sheet->out = allocated(open_memstream(&sheet->text, &sheet->size));
}

/*
 * Shortens @line to the window's width, since ncurses would wrap it. Whole clauses are dropped
 * first, because half a figure would mislead.
 */
static void put_line(int y, char *line)
{
	while (text_width(line) > (size_t)COLS) {
		char *end = strchr(line, '\0') - 1;

		while (end > line && strncmp(end, ", ", 2) != 0)
			end--;
		if (end == line) {
			for (end = strchr(line, '\0') - 1; (*end & 0xc0) == 0x80;)
				end--;
		}
		*end = '\0';
	}
	mvaddstr(y, 0, line);
}

/* Shows at most @lines of the sheet from the screen's line @y on, and frees the sheet. */
static void sheet_show(struct sheet *sheet, int y, int lines)
{
	char *rest;

	if (ferror(sheet->out) || fclose(sheet->out))
		out_of_memory();
	rest = sheet->text;
	for (int i = 0; i < lines && rest; i++)
		put_line(y + i, strsep(&rest, "\n"));
	free(sheet->text);
}

static void draw_pane(struct pane *pane, int y, bool chosen)
{
	struct top_table *table = &pane->table;
	/* In a tiny window the title goes first, and then the headings. */
	const int head = MIN(pane->lines - 1, PANE_HEAD);
	struct sheet sheet;
	long shown;

	pane->page = pane->lines - head;
	shown = MIN(pane->page, (long)table->count);
	pane->first = MAX(0, MIN(pane->first, (long)table->count - shown));
	top_table_fit(table, COLS);

	sheet_open(&sheet);
	if (head == PANE_HEAD) {
		fputs(chosen ? "> " : "  ", sheet.out);
		top_print_title(sheet.out, table, pane->first, shown);
	}
	if (head)
		top_print_headings(sheet.out, table);
	for (long i = 0; i < shown; i++)
		top_print_row(sheet.out, table, pane->first + i);
	sheet_show(&sheet, y, pane->lines);

	if (head == PANE_HEAD && chosen)
		mvchgat(y, 0, -1, A_BOLD, 0, NULL);
	if (!head)
		return;
	mvchgat(y + head - 1, 0, -1, chosen ? A_REVERSE : A_UNDERLINE, 0, NULL);
	if (table->width[table->sort])
		mvchgat(y + head - 1, (int)table->start[table->sort],
			(int)table->width[table->sort], A_BOLD | A_UNDERLINE, 0, NULL);
}

/* Gives the panes one line each in turn, so that a short table leaves the rest to the others. */
static void share_lines(struct view *view, int lines)
{
	const bool alone = view->zoomed || lines < TOP_SUBJECTS * PANE_LEAST;

	for (int i = 0; i < TOP_SUBJECTS; i++)
		view->panes[i].lines = alone && i == view->chosen ? lines : 0;
	for (bool wanted = !alone; wanted;) {
		wanted = false;
		for (int i = 0; i < TOP_SUBJECTS && lines; i++) {
			struct pane *pane = &view->panes[i];

			if ((size_t)pane->lines < PANE_HEAD + MAX(pane->table.count, 1)) {
				pane->lines++;
				lines--;
				wanted = true;
			}
		}
	}
}

/* A live run is shown by its last interval, and an ended one as a whole. */
static const struct record *shown_record(const struct top_run *run)
{
	return run->observer && run->interval ? run->interval : run->whole;
}

static void follow_window_size(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col)) {
		resize_term(size.ws_row, size.ws_col);
		clearok(curscr, true);
	}
}

static void draw(struct view *view)
{
	struct sheet sheet;
	bool roomy;
	int y;

	follow_window_size();
	erase();
	roomy = LINES > SUMMARY_LINES + PANE_LEAST;
	y = roomy ? SUMMARY_LINES : 1;
	sheet_open(&sheet);
	top_print_summary(sheet.out, view->run, shown_record(view->run));
	sheet_show(&sheet, 0, y);
	mvchgat(0, 0, -1, view->run->observer ? A_BOLD : A_REVERSE, 0, NULL);

	share_lines(view, LINES - y - roomy);
	for (int i = 0; i < TOP_SUBJECTS; i++) {
		if (view->panes[i].lines)
			draw_pane(&view->panes[i], y, i == view->chosen);
		y += view->panes[i].lines;
	}
	if (roomy)
		mvaddnstr(LINES - 1, 0, KEYS, COLS);
	refresh();
}

static void resort(struct pane *pane, int step)
{
	top_table_resort(&pane->table, step);
	pane->first = 0;
}

static void obey(struct view *view, int key)
{
	struct pane *pane = &view->panes[view->chosen];

	if (key == '\t')
		view->chosen = (view->chosen + 1) % TOP_SUBJECTS;
	else if (key == KEY_BTAB)
		view->chosen = (view->chosen + TOP_SUBJECTS - 1) % TOP_SUBJECTS;
	else if (key == 'z')
		view->zoomed = !view->zoomed;
	else if (key == KEY_LEFT || key == '<')
		resort(pane, -1);
	else if (key == KEY_RIGHT || key == '>')
		resort(pane, 1);
	else if (key == 'r')
		resort(pane, 0);
	else if (key == KEY_UP || key == 'k')
		pane->first--;
	else if (key == KEY_DOWN || key == 'j')
		pane->first++;
	else if (key == KEY_PPAGE)
		pane->first -= pane->page;
	else if (key == KEY_NPAGE)
		pane->first += pane->page;
	else if (key == KEY_HOME)
		pane->first = 0;
	else if (key == KEY_END)
		pane->first = (long)pane->table.count;
	else if (key == ('L' & 0x1f))
		clearok(curscr, true);
}

static void fill_panes(struct view *view)
{
	for (int i = 0; i < TOP_SUBJECTS; i++)
		top_table_fill(&view->panes[i].table, shown_record(view->run));
}

/* Handles Ctrl-Z. After SIGCONT, the next refresh takes the terminal again. */
static void stop_until_continued(void)
{
	sigset_t stop;

	endwin();
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	signal(SIGTSTP, never_called);
}

/* Returns false when top should exit. If a signal is the reason, sets *@fatal to it. */
static bool await_event(struct view *view, int *fatal)
{
	struct pollfd sources[] = { { terminal.signals, POLLIN },
				    { fileno(terminal.keys), POLLIN } };
	const struct timespec wait = top_run_wait(view->run);
	struct signalfd_siginfo info;

	ppoll(sources, ARRAY_SIZE(sources), view->run->observer ? &wait : NULL, NULL);
	while (read(terminal.signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGTSTP) {
			stop_until_continued();
		} else if (info.ssi_signo != SIGWINCH) {
			*fatal = (int)info.ssi_signo;
			return false;
		}
	}
	if (sources[1].revents & ~POLLIN)
		return false;
	/* Each key acts on the screen that the one before it left. */
	for (int key; (key = getch()) != ERR; draw(view)) {
		if (key == 'q')
			return false;
		obey(view, key);
	}
	return true;
}

int top_screen_follow(struct top_run *run)
{
	struct view view = { run };
	int fatal = 0, err = 0;

	for (int i = 0; i < TOP_SUBJECTS; i++)
		view.panes[i].table = top_table_new(i);
	fill_panes(&view);
	for (draw(&view); !err && await_event(&view, &fatal); draw(&view)) {
		const struct timespec wait = top_run_wait(run);

		if (!run->observer || wait.tv_sec || wait.tv_nsec)
			continue;
		err = top_run_update(run);
		fill_panes(&view);
	}
	for (int i = 0; i < TOP_SUBJECTS; i++)
		top_table_free(&view.panes[i].table);
	close_screen();
	if (fatal)
		raise(fatal);
	return err;
}
