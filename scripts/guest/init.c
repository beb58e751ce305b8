// SPDX-License-Identifier: GPL-2.0
/*
 * The init of a guest that sees nothing of the host. It runs /command, or without
 * that a shell on the console.
 */
#include <ftw.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/types.h>
#include <poll.h>
#include <pty.h>
#include <search.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/vfs.h>

#include "boot.h"

#define WORK	"/root"

/* A file or a symbolic link under WORK, as it was before the command ran */
struct input {
	const char *path;
	mode_t mode;
	__u64 hash;
};

static void *inputs;	/* a tree for tsearch() */

/* Send what one read() gives. Returns 0 at the end of the file. */
static int relay(int fd, enum frame type)
{
	char buf[4096];
	int n = read(fd, buf, sizeof(buf));

	if (n < 0 && errno == EIO)	/* a terminal whose other end is closed */
		return 0;
	if (must(n, "read"))
		send_frame(type, buf, n);
	return n;
}

static void set_up(void)
{
	mount_kernel_file_systems();
	if (access("/tmp", F_OK))	/* or it would hide files from the host */
		mount_fs("tmpfs", "/tmp");

	must(chdir(WORK), WORK);
	setenv("HOME", WORK, 1);
	setenv("PATH", "/bin:" WORK, 1);
	setenv("LD_LIBRARY_PATH", "/lib", 1);
	describe_machine();
}

/*
 * `perf record` writes its data to standard output, and not to perf.data, if
 * that is a pipe. So a guest that has perf gets a terminal, of the plainest kind.
 */
static void open_stdout(int ends[2])
{
	struct termios raw = {};

	if (access("/bin/perf", F_OK)) {
		must(pipe2(ends, O_CLOEXEC), "pipe");
		return;
	}
	cfmakeraw(&raw);
	cfsetspeed(&raw, B115200);
	must(openpty(&ends[0], &ends[1], NULL, &raw, NULL), "openpty");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

/* The end of a session's leader discards what its terminal has yet to send. */
static void lead_session(void)
{
	pid_t shell = must(fork(), "fork");
	int status;

	if (!shell)
		return;
	must(waitpid(shell, &status, 0), "waitpid");
	tcdrain(1);
	_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static void exec_shell(int out, int err)
{
	must(setsid(), "setsid");
	if (access("/command", F_OK)) {
		int tty = must(open(CONSOLE, O_RDWR | O_CLOEXEC), CONSOLE);

		for (int fd = 0; fd < 3; fd++)
			dup2(tty, fd);
		lead_session();
		execl("/bin/sh", "sh", "-i", NULL);
	} else {
		dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"), 0);
		dup2(out, 1);
		dup2(err, 2);
		setenv("PERF_PAGER", "cat", 1);
		setenv("TERM", "dumb", 1);
		setenv("LS_COLORS", "none", 1);
		execl("/bin/sh", "sh", "/command", NULL);
	}
	must(-1, "/bin/sh");
}

/* Run the shell to its end, kill what it leaves behind, and return its status. */
static int run(void)
{
	int out[2], err[2], status, result = -1;
	struct signalfd_siginfo info;
	struct pollfd fds[3];
	sigset_t child;
	pid_t shell;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	open_stdout(out);
	must(pipe2(err, O_CLOEXEC), "pipe");

	shell = must(fork(), "fork");
	if (!shell) {
		sigprocmask(SIG_UNBLOCK, &child, NULL);
		exec_shell(out[1], err[1]);
	}
	close(out[1]);
	close(err[1]);

	fds[0] = (struct pollfd){ out[0], POLLIN };
	fds[1] = (struct pollfd){ err[0], POLLIN };
	fds[2] = (struct pollfd){ must(signalfd(-1, &child, 0), "signalfd"), POLLIN };
	while (result < 0 || fds[0].fd >= 0 || fds[1].fd >= 0) {
		must(poll(fds, 3, -1), "poll");
		if (fds[0].revents && !relay(out[0], FRAME_STDOUT))
			fds[0].fd = -1;
		if (fds[1].revents && !relay(err[0], FRAME_STDERR))
			fds[1].fd = -1;
		if (!fds[2].revents)
			continue;

		must(read(fds[2].fd, &info, sizeof(info)), "signalfd");
		status = reap(shell);
		if (status >= 0) {
			result = status;
			kill(-1, SIGKILL);
		}
	}
	return result;
}

static __u64 hash_words(__u64 hash, __u64 *words, size_t bytes)
{
	memset((char *)words + bytes, 0, -bytes % sizeof(*words));
	for (size_t i = 0; i * sizeof(*words) < bytes; i++) {
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

/* Of a file's contents, or of a link's target */
static __u64 hash_of(const char *path, const struct stat *st)
{
	static __u64 words[8192];
	__u64 hash = st->st_size;
	int fd, n;

	if (S_ISLNK(st->st_mode)) {
		n = must(readlink(path, (char *)words, sizeof(words)), path);
		return hash_words(hash, words, n);
	}
	fd = must(open(path, O_RDONLY), path);
	while ((n = must(read(fd, words, sizeof(words)), path)))
		hash = hash_words(hash, words, n);
	close(fd);
	return hash;
}

static int compare_inputs(const void *a, const void *b)
{
	return strcmp(((const struct input *)a)->path, ((const struct input *)b)->path);
}

static int note_input(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	struct input *input;

	if (!S_ISREG(st->st_mode) && !S_ISLNK(st->st_mode))
		return 0;

	input = malloc(sizeof(*input));
	if (!input)
		return -1;
	*input = (struct input){ strdup(path), st->st_mode, hash_of(path, st) };
	return input->path && tsearch(input, &inputs, compare_inputs) ? 0 : -1;
}

/* Inputs date from 1970, but so does whatever mv, ln or cp -p makes of them. */
static bool is_unchanged(const char *path, const struct stat *st)
{
	struct input key = { path };
	struct input **found = tfind(&key, &inputs, compare_inputs);

	return found && !st->st_mtime && !(((*found)->mode ^ st->st_mode) & (S_IFMT | 0100)) &&
	       (*found)->hash == hash_of(path, st);
}

static void send_file(const char *path, const struct stat *st)
{
	int fd = must(open(path, O_RDONLY), path);

	send_text(st->st_mode & 0100 ? FRAME_PROGRAM : FRAME_FILE, path + strlen(WORK "/"));
	while (relay(fd, FRAME_DATA))
		;
	close(fd);
}

/* Whether a link leads to a stored file that the host does not get otherwise */
static bool needs_copy(const char *path, struct stat *st)
{
	char target[PATH_MAX];
	struct statfs fs;

	if (!realpath(path, target) || stat(target, st) || !S_ISREG(st->st_mode))
		return false;
	if (statfs(target, &fs) || fs.f_type != TMPFS_MAGIC)
		return false;
	return strncmp(target, WORK "/", strlen(WORK "/")) || is_unchanged(target, st);
}

static void send_link(const char *path)
{
	char frame[2 * PATH_MAX];
	struct stat target;
	int n;

	if (needs_copy(path, &target)) {
		send_file(path, &target);
		return;
	}
	n = snprintf(frame, PATH_MAX, "%s", path + strlen(WORK "/")) + 1;
	n += must(readlink(path, frame + n, PATH_MAX), path);
	send_frame(FRAME_LINK, frame, n);
}

static int send_output(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	if (S_ISREG(st->st_mode) && !is_unchanged(path, st))
		send_file(path, st);
	else if (S_ISLNK(st->st_mode) && !is_unchanged(path, st))
		send_link(path);
	return 0;
}

int main(void)
{
	bool send_files = !access("/send-files", F_OK);
	int status;

	open_port();
	set_up();
	if (send_files)
		must(nftw(WORK, note_input, 16, FTW_PHYS | FTW_MOUNT), WORK);
	status = run();
	if (send_files)
		must(nftw(WORK, send_output, 16, FTW_PHYS | FTW_MOUNT), WORK);
	end_with_status(status);
}
