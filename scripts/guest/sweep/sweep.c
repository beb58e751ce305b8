// SPDX-License-Identifier: GPL-2.0
/*
 * sweep SCENE.OPERATION.INTRUDER[/STRIDE][@FIRST-LAST[:CHECK,...]]...
 *
 * Put an intruder at each instruction of an operation in turn. docs/sweep.md
 * explains the terms, and sweeper.py reads the output. Without arguments, it
 * only lists the names, and then those that need PEBS.
 *
 * STRIDE, FIRST and LAST narrow the offsets. With CHECKs, a sweep ends as soon
 * as all of them have failed.
 */
#include <limits.h>
#include <sys/klog.h>

#include "trial.h"

#define CONSOLE_OFF	6

/* Offsets that are tried before the operation and after it */
#define MARGIN		8

static struct scope {
	long stride, first, last;
	char *checks[ARRAY_SIZE(results->findings)];
	int nr_checks;
} scope;

/* Take the scope off the end of a sweep's name. */
static void parse_scope(char *name)
{
	char *stride = strchr(name, '/'), *window = strchr(name, '@'), *checks = strchr(name, ':');

	scope = (struct scope){ .stride = stride ? atol(stride + 1) : 1, .last = LONG_MAX };
	if (scope.stride < 1 ||
	    (window && sscanf(window, "@%ld-%ld", &scope.first, &scope.last) != 2))
		errx(1, "%s: bad offsets", name);
	name[strcspn(name, "/@:")] = 0;
	if (checks)
		checks++;
	while (checks && scope.nr_checks < ARRAY_SIZE(scope.checks))
		scope.checks[scope.nr_checks++] = strsep(&checks, ",");
}

static bool has_found_enough(void)
{
	for (int i = 0; i < scope.nr_checks; i++) {
		if (!has_failed(scope.checks[i]))
			return false;
	}
	return scope.nr_checks;
}

/*
 * The longest wait with which the intruder comes inside the operation, or -1.
 * With any longer one, it has come before.
 */
static long find_start(void)
{
	long wait = (intruder->is_late_pmi ? 100 : LEAD + 1000) + skid;
	long too_long = wait;

	/* What doesn't come before the operation even now is not there to be aimed. */
	if (trial(wait).inside)
		return -1;

	while (wait >= 0) {
		struct outcome outcome = trial(wait);

		if (outcome.inside)
			break;
		too_long = wait;
		wait -= MIN(outcome.duration / 4 + 1, 100);
	}
	if (wait < 0)
		return -1;

	while (too_long - wait > 1) {
		long middle = (wait + too_long) / 2;

		if (trial(middle).inside)
			wait = middle;
		else
			too_long = middle;
	}
	return wait;
}

static void try_every_offset(void)
{
	long start = find_start();
	int beyond = 0;

	if (start < 0)
		return;

	start += MARGIN;
	results->length = intruder->is_late_pmi ? skid : LEAD;
	for (long offset = roundup(scope.first, scope.stride); offset <= start && beyond < MARGIN;
	     offset += scope.stride) {
		struct outcome outcome;

		if (offset > scope.last || has_found_enough())
			return;
		results->offset = offset;
		results->tried++;
		outcome = trial(start - offset);
		/* A rotation takes the counter away one time, and gives it back the next. */
		if (scene->presence == SOMETIMES && !operation->uses_scene_up) {
			struct outcome second = trial(start - offset);

			outcome.inside &= second.inside;
			results->length = MIN(results->length, second.duration);
		}
		results->landed += outcome.inside;
		results->length = MIN(results->length, outcome.duration);
		beyond = offset - MARGIN > outcome.duration ? beyond + 1 : 0;
	}

	/* A late PMI can't reach further than the skid. */
	if (!beyond && !intruder->is_late_pmi)
		errx(1, "the operation is longer than %d instructions", LEAD);
}

static void run_sweep(void)
{
	must(move_to_cpu(0), "move to CPU 0");
	set_priority(1);
	set_throttling(scene->throttles);
	open_kernel_log();
	open_ruler();
	if (scene->presence != ALWAYS)
		leave_one_counter();
	if (intruder->set_up)
		intruder->set_up();
	group_format = operation->group_format || scene->group_format ||
		       (scene->sample_read && scene->roles[1].kind);
	open_scene();

	/* The serial port's interrupts would get in the way. */
	usleep(20000);
	try_every_offset();
	close_scene();
	check_kernel_log();
}

/* Each entry begins with its name. */
struct table {
	const char *kind;
	const void *entries;
	size_t nr, size;
};

static const struct table tables[] = {
	{ "scene", scenes, ARRAY_SIZE(scenes), sizeof(*scenes) },
	{ "operation", operations, ARRAY_SIZE(operations), sizeof(*operations) },
	{ "intruder", intruders, ARRAY_SIZE(intruders), sizeof(*intruders) },
};

static const char *const *entry_of(const struct table *table, size_t i)
{
	return table->entries + i * table->size;
}

static const void *look_up(const struct table *table, const char *name)
{
	for (size_t i = 0; name && i < table->nr; i++) {
		if (!strcmp(*entry_of(table, i), name))
			return entry_of(table, i);
	}
	errx(1, "no such %s: %s", table->kind, name ?: "");
}

static void list_names(void)
{
	for (const struct table *table = tables; table < tables + ARRAY_SIZE(tables); table++) {
		printf("%s", table->kind);
		for (size_t i = 0; i < table->nr; i++)
			printf(" %s", *entry_of(table, i));
		printf("\n");
	}

	printf("pebs");
	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		if (uses_pebs(&scenes[i]))
			printf(" %s", scenes[i].name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(intruders); i++) {
		if (intruders[i].set_up == open_pebs_stranger)
			printf(" %s", intruders[i].name);
	}
	printf("\n");
}

/* Wait for the sweep's process for as long as it gets on. */
static void watch(pid_t pid, const sigset_t *sigchld)
{
	struct timespec patience = { .tv_sec = 5 };
	long trials = -1;
	int status;

	while (sigtimedwait(sigchld, NULL, &patience) < 0) {
		if (results->trials == trials) {
			found("hang", "a trial has not ended after %ld s", patience.tv_sec);
			return;
		}
		trials = results->trials;
	}

	must(waitpid(pid, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		found("signal", "killed by signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status))
		exit(1);
}

int main(int argc, char **argv)
{
	struct perf_event_attr keeper;
	sigset_t sigchld;

	if (argc == 1) {
		list_names();
		return 0;
	}

	set_up_machine();
	setlinebuf(stdout);
	must(move_to_cpu(1), "move to CPU 1");
	/* The serial port is slow. An oops turns the console on again. */
	must(klogctl(CONSOLE_OFF, NULL, 0), "turn the console off");

	/* The first event and the last make the kernel patch itself and allocate buffers. */
	keeper = exact_attr(EXACT_FIRST, 0);
	keeper.disabled = 1;
	must(event_open(&keeper, 0, -1, -1, 0), "open an event");

	results = mmap(NULL, sizeof(*results), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (results == MAP_FAILED)
		err(1, "mmap");
	sigemptyset(&sigchld);
	sigaddset(&sigchld, SIGCHLD);
	sigprocmask(SIG_BLOCK, &sigchld, NULL);

	/* A fault can leave the PMU in a state that would spoil the next sweep. */
	for (int i = 1; i < argc && !results->nr; i++) {
		pid_t pid;

		printf("begin %s\n", argv[i]);
		parse_scope(argv[i]);
		scene = look_up(&tables[0], strtok(argv[i], "."));
		operation = look_up(&tables[1], strtok(NULL, "."));
		intruder = look_up(&tables[2], strtok(NULL, "."));
		*results = (struct results){ .offset = SEARCHING };

		pid = must(fork(), "fork");
		if (!pid) {
			run_sweep();
			exit(0);
		}
		watch(pid, &sigchld);
		print_findings();
		printf("end %ld %ld %ld\n", results->length, results->tried, results->landed);
	}
	return 0;
}
