// SPDX-License-Identifier: GPL-2.0
/*
 * A task writes PERF_RECORD_READ to the rings of other CPUs without disturbing them.
 */
#include "lib/helpers.h"

#define EVENTS		200
#define ROUNDS		6
#define MAX_RENAMES	100000

/* An event of CPU 1 that writes a record when a child calls exec. */
static struct perf_event_attr reporter_attr(void)
{
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);

	attr.inherit = 1;
	attr.inherit_stat = 1;
	attr.remove_on_exec = 1;
	return attr;
}

static u64 unread_bytes(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

/* One writer can also publish the space that the other has yet to fill. */
static bool next_is_written(const struct ring *ring)
{
	struct perf_event_header header;

	copy_from_ring(ring, &header, sizeof(header));
	return header.size >= sizeof(header) && header.size <= unread_bytes(ring);
}

/* Write records until the child's have all come. Returns 1 at the first that isn't visible. */
static int rename_during_exec(struct ring *ring, struct child *child)
{
	struct record record;
	int reads = 0;

	child_begin(child, exec_step, 0);
	for (int i = 0; i < MAX_RENAMES && reads < EVENTS; i++) {
		bool visible = false;

		prctl(PR_SET_NAME, "renamed");
		while (unread_bytes(ring)) {
			if (!next_is_written(ring))
				return 1;
			next_record(ring, &record);
			visible |= record.header.type == PERF_RECORD_COMM;
			reads += record.header.type == PERF_RECORD_READ;
		}
		if (!visible)
			return 1;
	}
	if (reads != EVENTS)
		die("%d of %d records came", reads, EVENTS);
	return 0;
}

/* A ring takes a second writer for an interrupted one, and holds back what the first wrote. */
PERF_TEST(exec_on_another_cpu_holds_up_no_record)
{
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);
	struct ring ring;
	int owner, held = 0;

	pin_to_cpu(1);
	attr.comm = 1;
	owner = open_event(&attr, 0, 1, -1);
	ring = map_ring(owner, 8);
	attr = reporter_attr();
	for (int i = 0; i < EVENTS; i++)
		event_ioctl(open_event(&attr, 0, 1, -1), PERF_EVENT_IOC_SET_OUTPUT, owner);

	/* An emulator that runs one CPU at a time changes over at each timer. */
	attr = sw_attr(PERF_COUNT_SW_CPU_CLOCK);
	attr.sample_period = 11 * USEC;
	attr.disabled = 1;

	for (int i = 0; i < ROUNDS && !held; i++) {
		struct child child = child_start();
		int clock = open_event(&attr, child.pid, -1, -1);

		pin_task(child.pid, 0);
		enable_event(clock);
		held = rename_during_exec(&ring, &child);
		close(clock);
		child_wait(&child);
		child_exit(&child);
	}
	EXPECT_VALUE("records held up", held, 0);
}

static int open_reporter(int cpu)
{
	struct perf_event_attr attr = reporter_attr();

	pin_to_cpu(0);
	block_context_swap();
	attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_CPU;
	attr.read_format = 0;
	return open_event(&attr, 0, cpu, -1);
}

static void expect_record_of_a_child(struct ring *ring)
{
	struct child child = child_start();
	struct record record;

	child_exec(&child);
	if (!EXPECT_VALUE("the child left a record", next_record(ring, &record), true))
		return;
	EXPECT_VALUE("its type", record.header.type, PERF_RECORD_READ);
	EXPECT_VALUE("its pid", (u32)record.body[0], child.pid);
	EXPECT_VALUE("the pid in its sample_id", (u32)record.body[2], child.pid);
	EXPECT_VALUE("the CPU in its sample_id", record.body[3], 0);
}

PERF_TEST(record_names_the_task_that_left)
{
	struct ring ring = map_ring(open_reporter(1), 1);

	expect_record_of_a_child(&ring);
}

PERF_TEST(ring_of_an_offline_cpu_gets_its_record)
{
	struct ring ring = map_ring(open_reporter(1), 1);

	set_cpu_online(1, false);
	expect_record_of_a_child(&ring);
}

/* An inherited event without a CPU can't be mapped, but it can write to the ring of another. */
PERF_TEST(ring_of_a_task_gets_its_record)
{
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);
	int owner = open_event(&attr, 0, -1, -1);
	struct ring ring = map_ring(owner, 1);

	event_ioctl(open_reporter(-1), PERF_EVENT_IOC_SET_OUTPUT, owner);
	expect_record_of_a_child(&ring);
}

TEST_HARNESS_MAIN
