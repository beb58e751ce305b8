/* SPDX-License-Identifier: GPL-2.0 */
/* The operations that an intruder interrupts. They act on the first event, or on the last. */
#ifndef SWEEP_OPERATIONS_H
#define SWEEP_OPERATIONS_H

#include "children.h"
#include "samples.h"

struct operation {
	const char *name;
	void (*run)(void);
	/* Check and book what run() did. It began at the ledger @before, and ended at @end. */
	void (*account)(struct event *before, struct meters end);
	void (*prepare)(void);		/* in each trial, before the intruder is aimed */
	void (*set_up)(void);		/* after the scene is opened */
	void (*tear_down)(void);	/* before it is closed */
	bool group_format;
	bool forks;
	bool maps_last;		/* in a new scene, since a second mmap() waits for RCU */
	bool uses_scene_up;
};

static struct reading own_reading;
static struct page_values own_page_values;

static void account_nothing(struct event *before, struct meters end)
{
	book_until(end, false);
}

static void read_first(void)
{
	take_reading(leader, &own_reading);
}

static void account_read_first(struct event *before, struct meters end)
{
	book_until(end, false);
	check_reading(leader, before, &own_reading);
}

static void read_early(void)
{
	check_read(leader);
}

static void read_last(void)
{
	take_reading(last_event, &own_reading);
}

static void account_read_last(struct event *before, struct meters end)
{
	book_until(end, false);
	check_reading(last_event, before, &own_reading);
}

static void rdpmc_loop(void)
{
	own_page_values = read_page(leader->page);
}

static void account_rdpmc_loop(struct event *before, struct meters end)
{
	book_until(end, false);
	check_page_values(leader, before, own_page_values);
}

static void reset(void)
{
	control(leader, PERF_EVENT_IOC_RESET, 0);
}

static void account_reset(struct event *before, struct meters end)
{
	book_reset(leader);
	book_until(end, false);
}

static void enable_first(void)
{
	control(leader, PERF_EVENT_IOC_ENABLE, 0);
}

static void account_enable_first(struct event *before, struct meters end)
{
	leader->enabled = true;
	book_until(end, false);
}

static void turn_first_off(void)
{
	turn_off(leader);
}

static void enable_last(void)
{
	control(last_event, PERF_EVENT_IOC_ENABLE, 0);
}

static void account_enable_last(struct event *before, struct meters end)
{
	last_event->enabled = true;
	book_until(end, false);
}

static void turn_last_off(void)
{
	turn_off(last_event);
	last_event->steady = false;
}

static void disable_first(void)
{
	control(leader, PERF_EVENT_IOC_DISABLE, 0);
}

static void account_disable_first(struct event *before, struct meters end)
{
	book_until(end, false);
	leader->enabled = false;
}

static void disable_last(void)
{
	control(last_event, PERF_EVENT_IOC_DISABLE, 0);
}

static void account_disable_last(struct event *before, struct meters end)
{
	book_until(end, false);
	last_event->enabled = false;
	last_event->steady = false;
}

static void set_period_of(struct event *event)
{
	long period = period_of(event->role);

	control(event, PERF_EVENT_IOC_PERIOD, (long)&period);
}

static void set_period(void)
{
	set_period_of(leader);
}

/* What passed during the call may belong to the old period or to the new one. */
static void account_period(struct event *before, struct meters end)
{
	long during;

	book_until(end, false);
	during = leader->progress.high - before->progress.high;
	close_period(leader);
	leader->progress.high = during;
}

static void refresh(void)
{
	control(leader, PERF_EVENT_IOC_REFRESH, scene->limit ?: 1000);
}

static void map_last(void)
{
	last_event->page = map_ring(last_event->fd, last_event->role->kind);
}

/* Samples from before there was a ring have gone nowhere. */
static void account_map(struct event *before, struct meters end)
{
	book_until(end, false);
	if (period_of(last_event->role))
		last_event->due.low -= last_event->progress.high / period_of(last_event->role);
}

static void unmap_last(void)
{
	book(true);
	unmap(last_event);
}

static void close_last(void)
{
	must(close(last_event->fd), "close");
}

static void account_close(struct event *before, struct meters end)
{
	book_until(end, false);
	last_event->fd = -1;
}

static void close_real_leader(void)
{
	must(close(real_leader), "close the leader of a scene that follows one");
	real_leader = -1;
}

static const struct operation operations[] = {
	{ "read", read_first, account_read_first },
	{ "reread", read_first, account_read_first, read_early },
	{ "group_read", read_first, account_read_first, .group_format = true },
	{ "read_other", read_last, account_read_last },
	{ "rdpmc", rdpmc_loop, account_rdpmc_loop },
	{ "reset", reset, account_reset },
	{ "enable", enable_first, account_enable_first, turn_first_off },
	{ "enable_other", enable_last, account_enable_last, turn_last_off },
	{ "disable", disable_first, account_disable_first },
	{ "disable_other", disable_last, account_disable_last },
	{ "period", set_period, account_period },
	{ "refresh", refresh, account_nothing },
	{ "mmap", map_last, account_map, .maps_last = true, .uses_scene_up = true },
	{ "close", close_last, account_close, unmap_last, .uses_scene_up = true },
	{ "close_leader", close_real_leader, account_nothing, .uses_scene_up = true },
	{ "switch", give_way, account_nothing, wake_partner, start_partner, dismiss_partner },
	{ "fork", fork_child, account_nothing, .forks = true },
	{ "child_fork", give_way, account_nothing, order_fork, start_partner, dismiss_partner,
	  .forks = true },
	{ "exit", give_way, account_nothing, start_working_child },
};

/* Let the child of a fork or of "exit" end. */
static void finish_operation(const struct operation *operation)
{
	/* The partner may have had to wait for a lock. */
	while (load(fork_ordered))
		yield_and_book();
	if (!load(child.tid))
		return;
	if (operation->forks)
		let_child_work();
	yield_and_book();
	join_thread(&child);
	book(false);
}

#endif /* SWEEP_OPERATIONS_H */
