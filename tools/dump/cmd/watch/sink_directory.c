// SPDX-License-Identifier: MIT
/*
 * The sink of watch --dir, which writes a file for each ended run and each interval.
 *
 * What a restart must know is in a hidden directory, with one file, a note, for each run. The note
 * holds the snapshot at which the run's last interval ended, and is empty once the whole run has
 * been written. A note is written after its record. After a crash between the two, the record is
 * made again under the same name, so nothing counts twice.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/cli.h"
#include "cmd/watch/retention.h"
#include "cmd/watch/sink.h"
#include "json/json.h"
#include "lib/base/atomic_file.h"

#define NOTES ".khprof-watch"
/* Deleting old records reads the whole directory, so a burst does it only after this many files. */
#define MAX_UNTIDY 64

struct archive {
	struct sink sink;
	bool intervals;
	size_t keep;
	uint64_t max_age_ns;
	char *notes_path;
	DIR *notes; /* open and locked, to keep a second watch out */
	struct baselines baselines;
	unsigned int untidy; /* files written since retention was applied */
	int tidy_error;
};

static char *join(const char *directory, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		out_of_memory();
	return path;
}

static char *note_path(const struct archive *archive, uint64_t id)
{
	char name[32];

	snprintf(name, sizeof(name), "%0*" PRIx64, RUN_ID_DIGITS, id);
	return join(archive->notes_path, name);
}

/* Loads a baseline from a note. It fails only for want of a descriptor, which is worth a retry. */
static int load_baseline(struct archive *archive, const char *path, size_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct khprof_snapshot *snapshot;
	const char *cause;
	void *data;

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		return -errno;
	data = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	cause = strerror(data == MAP_FAILED ? errno : ENOMEM);
	if (data != MAP_FAILED && !khprof_snapshot_parse(data, size, &snapshot, &cause))
		baseline_set(&archive->baselines, snapshot);
	else
		complain("cannot read %s, so the run's next interval counts from its start: %s",
			 path, cause);
	if (data != MAP_FAILED)
		munmap(data, size);
	if (fd >= 0)
		close(fd);
	return 0;
}

/* Goes on from an earlier watch's note on the run. Sets *@written if the whole run was written. */
static int resume(struct archive *archive, uint64_t id, const char *note, bool *written)
{
	struct stat status;

	if (baseline_of(&archive->baselines, id) || stat(note, &status))
		return 0;
	*written = !status.st_size;
	return status.st_size && archive->intervals ? load_baseline(archive, note, status.st_size) :
						      0;
}

static int write_record(struct archive *archive, struct file_name name,
			const struct khprof_snapshot *snapshot,
			const struct khprof_snapshot *interval)
{
	char *path = join(archive->sink.destination, name.text);
	const int err = snapshot_write(path, write_json, snapshot, interval);

	archive->untidy++;
	free(path);
	return err;
}

static int write_records(struct archive *archive, struct khprof_snapshot *snapshot,
			 const char *note)
{
	struct khprof_snapshot *interval = baseline_subtract(&archive->baselines, snapshot);
	const bool ended = snapshot_ended(snapshot);
	int err = 0;

	/* A run that ends in its first interval has only the one record. */
	if (interval || !ended)
		err = write_record(archive, retention_name(interval ? interval : snapshot, true),
				   snapshot, interval);
	khprof_snapshot_free(interval);
	if (!err && ended)
		err = write_record(archive, retention_name(snapshot, false), snapshot, NULL);
	if (!err)
		err = ended ? khprof_write_file(note, "", 0) : khprof_save(snapshot, note);
	return err;
}

static void tidy(struct sink *sink)
{
	struct archive *archive = (struct archive *)sink;
	const int err = retention_apply(sink->destination, archive->keep, archive->max_age_ns);

	if (err && err != archive->tidy_error)
		complain("cannot delete old records in %s: %s", sink->destination, strerror(-err));
	archive->tidy_error = err;
	archive->untidy = 0;
}

static int open_notes(struct archive *archive)
{
	DIR *notes;

	/* Records are as private as the runs were. */
	if ((mkdir(archive->sink.destination, S_IRWXU) && errno != EEXIST) ||
	    (mkdir(archive->notes_path, S_IRWXU) && errno != EEXIST))
		return -errno;
	notes = opendir(archive->notes_path);
	if (!notes)
		return -errno;
	if (archive->notes)
		closedir(archive->notes);
	archive->notes = notes;
	/* Some network file systems cannot lock, which is no reason to refuse them. */
	return flock(dirfd(notes), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK ? -EBUSY : 0;
}

static int take(struct sink *sink, struct khprof_snapshot *snapshot)
{
	struct archive *archive = (struct archive *)sink;
	char *note = note_path(archive, snapshot_id(snapshot));
	/* Someone may have cleared the directory out. */
	int err = access(archive->notes_path, F_OK) ? open_notes(archive) : 0;
	bool written = false;

	if (!err)
		err = resume(archive, snapshot_id(snapshot), note, &written);
	if (!err && !written)
		err = write_records(archive, snapshot, note);
	free(note);
	if (!err)
		baseline_set(&archive->baselines, snapshot);
	if (archive->untidy >= MAX_UNTIDY)
		tidy(sink);
	return err;
}

static int tick(struct sink *sink, const struct live_runs *live)
{
	struct archive *archive = (struct archive *)sink;
	const struct dirent *entry;

	baselines_trim(&archive->baselines, live);
	rewinddir(archive->notes);
	while ((entry = readdir(archive->notes))) {
		char *end;
		const uint64_t id = strtoull(entry->d_name, &end, 16);

		if (!*end && end - entry->d_name == RUN_ID_DIGITS && !live_runs_have(live, id))
			unlinkat(dirfd(archive->notes), entry->d_name, 0);
	}
	return 0;
}

static void close_archive(struct sink *sink)
{
	struct archive *archive = (struct archive *)sink;

	baselines_trim(&archive->baselines, NULL);
	if (archive->notes)
		closedir(archive->notes);
	free(archive->notes_path);
	free(archive);
}

struct sink *sink_directory(const char *path, bool intervals, size_t keep, uint64_t max_age_ns)
{
	struct archive *archive = allocated(malloc(sizeof(*archive)));
	int err;

	*archive = (struct archive){
		.sink.destination = path,
		.sink.retries = true,
		.sink.wants_past = true,
		.sink.take = take,
		.sink.tick = tick,
		.sink.tidy = tidy,
		.sink.close = close_archive,
		.intervals = intervals,
		.keep = keep,
		.max_age_ns = max_age_ns,
		.notes_path = join(path, NOTES),
	};
	err = open_notes(archive);
	if (!err && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		err = -errno;
	if (!err)
		return &archive->sink;
	if (err == -EBUSY)
		complain("another 'khprof-dump watch' is writing to %s", path);
	else
		complain("cannot keep records in %s: %s", path, strerror(-err));
	close_archive(&archive->sink);
	return NULL;
}
