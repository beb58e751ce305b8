/* SPDX-License-Identifier: GPL-2.0 */
/* What a sweep has found, in memory that outlives its process. */
#ifndef SWEEP_FINDINGS_H
#define SWEEP_FINDINGS_H

#include <stdarg.h>

#include "machine.h"

/* The offset of the trials that look for the start of the operation */
#define SEARCHING	-1

struct finding {
	char check[64];
	char text[160];		/* of the first trial that failed the check */
	long first, last;	/* offsets */
	long offsets;		/* how many failed it */
};

static struct results {
	long trials;
	long offset;		/* of the present trial */
	long length;		/* instructions of the operation that the intruder can reach */
	long tried;		/* offsets */
	long landed;		/* offsets at which the intruder was seen inside the operation */
	bool spoilt;		/* the present trial has failed a check */
	int nr;
	struct finding findings[32];
} *results;

static void found(const char *check, const char *format, ...)
{
	struct finding *finding = results->findings;
	struct finding *end = finding + results->nr;
	va_list args;

	results->spoilt = true;
	while (finding < end && strcmp(finding->check, check))
		finding++;

	if (finding == end) {
		if (results->nr == ARRAY_SIZE(results->findings))
			errx(1, "too many kinds of finding");
		results->nr++;
		snprintf(finding->check, sizeof(finding->check), "%s", check);
		va_start(args, format);
		vsnprintf(finding->text, sizeof(finding->text), format, args);
		va_end(args);
		finding->first = results->offset;
	} else if (finding->last == results->offset) {
		return;
	}
	finding->last = results->offset;
	finding->offsets++;
}

static bool has_failed(const char *check)
{
	for (int i = 0; i < results->nr; i++) {
		if (!strcmp(results->findings[i].check, check))
			return true;
	}
	return false;
}

static bool expect(const char *check, const char *what, int event, long got, long low, long high)
{
	if (got >= low && got <= high)
		return true;

	if (low == high)
		found(check, "event %d, %s: got %ld, right %ld", event, what, got, low);
	else
		found(check, "event %d, %s: got %ld, right %ld..%ld", event, what, got, low, high);
	return false;
}

static int kernel_log;

static void open_kernel_log(void)
{
	kernel_log = must(open("/dev/kmsg", O_RDONLY | O_NONBLOCK), "/dev/kmsg");
	must(lseek(kernel_log, 0, SEEK_END), "/dev/kmsg");
	must(write_file("/sys/kernel/debug/clear_warn_once", "1"), "clear_warn_once");
}

/* A WARN is named after its function, so that a known one can't hide another. */
static void found_in_log(char *message)
{
	char *function = strstr(message, "+0x");
	char check[64] = "log";

	if (function && !strncmp(message, "WARNING:", 8)) {
		char *end = function;

		while (function > message && function[-1] != ' ')
			function--;
		snprintf(check, sizeof(check), "warning:%.*s", (int)(end - function), function);
	}
	found(check, "%s", message);
}

/* Any message at the level of a warning, or worse, is a finding. */
static void check_kernel_log(void)
{
	static char record[8192];
	bool complained = false;

	for (int i = 0; i < 10000; i++) {
		int size = read(kernel_log, record, sizeof(record) - 1);
		char *message;

		if (size < 0 && errno == EAGAIN)
			break;
		if (size < 0)		/* older records were overwritten */
			continue;

		record[size] = 0;
		record[strcspn(record, "\n")] = 0;
		message = strchr(record, ';') + 1;
		if (atoi(record) > 4 || strstr(message, "[ cut here ]"))
			continue;
		/* The sweep's own real-time threads have kept the others waiting. */
		if (strstr(message, "DL replenish lagged"))
			continue;
		if (!complained || !strncmp(message, "WARNING:", 8))
			found_in_log(message);
		complained = true;
	}
	if (complained)
		must(write_file("/sys/kernel/debug/clear_warn_once", "1"), "clear_warn_once");
}

static void print_findings(void)
{
	for (int i = 0; i < results->nr; i++) {
		struct finding *finding = &results->findings[i];

		printf("finding %s %ld %ld %ld %s\n", finding->check, finding->offsets,
		       finding->first, finding->last, finding->text);
	}
}

#endif /* SWEEP_FINDINGS_H */
