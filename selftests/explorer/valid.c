// SPDX-License-Identifier: GPL-2.0
/*
 * What counts as valid use. The generator and the shrinker propose any step;
 * this file mends it or drops it, so that the kernel has no reason to refuse one.
 */
#include "model.h"

static bool is_actor(const struct model *m, int task)
{
	return task >= FIRST_ACTOR && m->tasks[task].live;
}

/* A member that is added after a fork covers fewer tasks than its group, which is refused. */
static bool can_join(struct model *m, int leader)
{
	struct event *l = &m->events[leader];
	int members = 0;

	for_each_event(e, m)
		members += e->leader == leader;
	return l->open && members && members < NR_MEMBERS && !l->inherited &&
	       l->config.kind != KIND_HOG &&
	       l->copy[l->config.scope == SCOPE_TASK ? l->config.task : 0].live;
}

static void mend_sampling(struct config *c)
{
	if (c->kind == KIND_TSC)
		c->mode = MODE_COUNT;
	if (!is_hardware(c->kind) && c->mode != MODE_COUNT)
		c->mode = MODE_INTERRUPT;
	if (c->mode == MODE_COUNT ||
	    (c->scope == SCOPE_TASK && c->flags & INHERIT && !machine.inherits_reads))
		c->flags &= ~SAMPLE_READ;
	if (!is_pebs(c))
		c->flags &= ~EXACT_IP;
	if (c->mode == MODE_PEBS_LARGE && c->flags & SAMPLE_READ)
		c->mode = MODE_PEBS_RELOAD;
}

static void mend_flags(struct config *c)
{
	if (c->scope != SCOPE_TASK)
		c->flags &= ~(INHERIT | ENABLE_ON_EXEC | REMOVE_ON_EXEC);
	if (!(c->flags & INHERIT))
		c->flags &= ~(INHERIT_THREAD | INHERIT_STAT);
	if (c->flags & REMOVE_ON_EXEC || c->kind == KIND_WRITE)
		c->flags &= ~ENABLE_ON_EXEC;
	if (c->flags & INHERIT && c->cpu == NONE)
		c->pages = NONE;
	if (machine.shared)
		c->flags &= ~EXCLUSIVE;
}

static bool mend_config(struct model *m, struct config *c)
{
	if (c->kind == KIND_HOG) {
		*c = (struct config){
			.kind = KIND_HOG, .scope = SCOPE_CPU, .cpu = max(c->cpu, 0), .leader = NONE,
			.flags = PINNED, .pages = NONE, .spare = c->spare,
		};
	}
	if (c->leader != NONE && !can_join(m, c->leader))
		c->leader = NONE;
	if (c->leader != NONE) {
		const struct config *l = &m->events[c->leader].config;

		c->scope = l->scope;
		c->task = l->task;
		c->cpu = l->cpu;
		c->cgroup = l->cgroup;
		c->flags &= ~(PINNED | EXCLUSIVE | INHERIT | INHERIT_THREAD);
		c->flags |= l->flags & (INHERIT | INHERIT_THREAD);
		if (!machine.splits_on_exec)
			c->flags = (c->flags & ~REMOVE_ON_EXEC) | (l->flags & REMOVE_ON_EXEC);
	}
	if (c->scope != SCOPE_TASK)
		c->cpu = max(c->cpu, 0);
	mend_sampling(c);
	mend_flags(c);

	/* Of two watchpoints on one address, QEMU reports only one. */
	for_each_event(e, m) {
		if (c->kind == KIND_WRITE && e->config.kind == KIND_WRITE)
			return false;
	}
	return c->scope != SCOPE_TASK || is_actor(m, c->task);
}

/* Events get their numbers in the order of their opening, which is their order in a group. */
static bool is_next_event(const struct model *m, int event)
{
	for (int n = event; n < NR_EVENTS; n++) {
		if (m->events[n].used)
			return false;
	}
	return true;
}

static bool lends_ring(struct model *m, int event)
{
	for_each_event(e, m) {
		if (e->ring == event && number(m, e) != event)
			return true;
	}
	return false;
}

static bool can_redirect(const struct event *e, const struct event *to)
{
	return e->config.pages == NONE && e->ring == NONE && e->config.kind != KIND_HOG &&
	       to->open && to->config.pages > 0 && to->config.cpu == e->config.cpu &&
	       (e->config.cpu != NONE || to->config.task == e->config.task);
}

/* RDPMC reads the caller's CPU. The page of an inherited sampling event mixes several tasks. */
static bool can_read_page(const struct model *m, const struct event *e, int task)
{
	if (e->config.pages == NONE || (has(e, INHERIT) && e->config.mode != MODE_COUNT))
		return false;
	if (e->config.scope == SCOPE_TASK)
		return e->config.task == task;
	return e->config.cpu == m->tasks[task].cpu;
}

static bool is_valid_on_event(struct model *m, struct step *step)
{
	const struct event *e = &m->events[step->event];
	const struct config *c = &e->config;
	bool has_period = c->mode != MODE_COUNT && c->mode != MODE_FREQUENCY;

	if (step->op == OP_OPEN)
		return is_next_event(m, step->event) && mend_config(m, &step->config);
	if (!e->open)
		return false;

	switch (step->op) {
	case OP_CLOSE:
		return !lends_ring(m, step->event);
	case OP_MAP:
		return c->pages == NONE && e->ring == NONE && !e->inherited &&
		       c->kind != KIND_HOG && !(has(e, INHERIT) && c->cpu == NONE);
	case OP_SET_OUTPUT:
		return can_redirect(e, &m->events[step->arg]);
	case OP_PAUSE:
	case OP_CONSUME:
		return c->pages > 0;
	case OP_READ_PAGE:
		return can_read_page(m, e, step->task);
	case OP_PERIOD:
		return has_period;
	case OP_REFRESH:
		return has_period && !is_clock(c->kind) && !has(e, INHERIT);
	case OP_MODIFY:
		/* The model doesn't know what this does to a period or to an error. */
		return c->kind == KIND_WRITE && c->mode == MODE_COUNT && !has(e, PINNED);
	case OP_ENABLE:
	case OP_DISABLE:
	case OP_RESET:
		/* Which members a split group has depends on the context swap. */
		if (e->split || (c->kind == KIND_HOG && step->op != OP_RESET))
			step->arg = 0;
		return true;
	default:
		return true;
	}
}

static bool has_threads(const struct model *m, int task)
{
	for (const struct task *t = m->tasks; t < m->tasks + NR_TASKS; t++) {
		if (t->live && t->thread && t->process == task)
			return true;
	}
	return false;
}

/* prctl() would switch the members of a KIND_HOG one by one, which the model doesn't know. */
static bool owns_hog(struct model *m, int task)
{
	for_each_event(e, m) {
		if (e->owner == task && e->config.kind == KIND_HOG)
			return true;
	}
	return false;
}

bool make_step_valid(struct model *m, struct step *step)
{
	const struct task *task = &m->tasks[step->task];
	bool actor = step->task >= FIRST_ACTOR;

	step->remote &= actor && step->op >= OP_READ && step->op <= OP_MODIFY;
	if (!task->live)
		return false;
	if (task->has_execed)
		return step->op == OP_FIRE || step->op == OP_SPIN || step->op == OP_EXIT;
	if (has_event(step->op))
		return is_valid_on_event(m, step);

	switch (step->op) {
	case OP_FORK:
		return !m->tasks[step->arg].used;
	case OP_THREAD:
		return actor && !m->tasks[step->arg].used;
	case OP_EXEC:
		return actor && !task->thread && !has_threads(m, step->task);
	case OP_EXIT:
		return actor && !has_threads(m, step->task);
	case OP_PRCTL:
		return actor && !owns_hog(m, step->task);
	case OP_MIGRATE:
		return actor;
	case OP_JOIN:
		return actor && step->arg != task->cgroup;
	case OP_HOTPLUG:
		return step->task == 0;
	default:
		return true;
	}
}

void make_valid(struct scenario *scenario)
{
	static struct model model;
	int kept = 0;

	start_model(&model, scenario);
	for (int i = 0; i < scenario->nr_steps; i++) {
		struct step step = scenario->steps[i];

		if (!make_step_valid(&model, &step))
			continue;
		switch_to(&model, step.task);
		apply(&model, &step);
		scenario->steps[kept++] = step;
	}
	scenario->nr_steps = kept;
}
