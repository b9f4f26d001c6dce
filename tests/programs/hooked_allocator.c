// SPDX-License-Identifier: GPL-2.0
/*
 * Calls the allocation hooks from inside malloc and free, with the allocator's
 * lock held, while threads start and exit and it takes snapshots. Then it forks
 * and calls dlopen(). Under AddressSanitizer, whose allocator cannot be
 * replaced, it uses that one's callbacks.
 */
#include <dlfcn.h>
#include <khprof.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_BLOCKS 4096
#define WORKERS 8

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static size_t block_count;
static struct block {
	const volatile void *address;
	size_t size;
	uint32_t tag;
} blocks[MAX_BLOCKS];

static void require(int condition)
{
	if (!condition)
		abort();
}

/* Taking the lock fails if a hook has called the allocator. */
static void track(const volatile void *address, size_t size)
{
	uint32_t tag;

	require(!pthread_mutex_lock(&lock) && block_count < MAX_BLOCKS);
	tag = address ? khprof_note_alloc(size) : 0;
	if (tag)
		blocks[block_count++] = (struct block){ address, size, tag };
	pthread_mutex_unlock(&lock);
}

static void untrack(const volatile void *address)
{
	require(!pthread_mutex_lock(&lock));
	for (size_t i = block_count; i--;) {
		if (blocks[i].address == address) {
			khprof_note_free(blocks[i].tag, blocks[i].size);
			blocks[i] = blocks[--block_count];
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

#ifdef __SANITIZE_ADDRESS__
int install_callbacks(
	void (*on_malloc)(const volatile void *, size_t),
	void (*on_free)(const volatile void *)) __asm__("__sanitizer_install_malloc_and_free_hooks");

static __attribute__((constructor)) void hook_the_sanitizer(void)
{
	require(install_callbacks(track, untrack));
}
#else
void *libc_realloc(void *address, size_t size) __asm__("__libc_realloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void libc_free(void *address) __asm__("__libc_free");

void *realloc(void *ptr, size_t size)
{
	untrack(ptr);
	ptr = libc_realloc(ptr, size);
	track(ptr, size);
	return ptr;
}

void *calloc(size_t nmemb, size_t size)
{
	void *address = libc_calloc(nmemb, size);

	track(address, nmemb * size);
	return address;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}

void free(void *ptr)
{
	untrack(ptr);
	libc_free(ptr);
}
#endif

static void churn(int count)
{
	while (count--) {
		void *volatile block = malloc(100);

		free(block);
	}
}

static void churn_in(const char *stage)
{
	KHPROF_SCOPE(khprof_stage_define(stage));

	churn(100);
}

static pthread_key_t farewell;

/* This thread's first and last calls into the library come from the allocator. */
static void *work(void *unused)
{
	churn(1);
	churn_in("workers");
	pthread_setspecific(farewell, malloc(100));
	return NULL;
}

static void snapshot(struct khprof_run *run)
{
	KHPROF_SCOPE(khprof_stage_define("snapshots"));
	struct khprof_snapshot *taken;

	require(!khprof_snapshot_take(run, &taken));
	khprof_snapshot_free(taken);
}

static void load_a_library(void)
{
	KHPROF_SCOPE(khprof_stage_define("dlopen"));

	/* The search for the library allocates, whether or not the machine has it. */
	dlopen("libresolv.so.2", RTLD_NOW);
}

int main(void)
{
	pthread_t workers[WORKERS];
	struct khprof_run *run;
	pthread_key_t key;
	int status;
	pid_t child;

	/* glibc allocates when a thread first sets a key past the 32nd, as the library's now is. */
	for (int i = 0; i < 40; i++)
		require(!pthread_key_create(&key, NULL));
	require(!khprof_start(NULL, &run) && !pthread_key_create(&farewell, free));
	for (int i = 0; i < WORKERS; i++) {
		require(!pthread_create(&workers[i], NULL, work, NULL));
		snapshot(run);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	child = fork();
	if (!child) {
		churn(1);
		churn_in("child");
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && !status);
	load_a_library();
	return -khprof_finish(run, KHPROF_STATE_COMPLETED);
}
