// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's init. It runs /command and tells the host what happens, in frames
 * on a port of its own: a type byte, a 16-bit length and the data.
 * scripts/guest.py reads them. Without /command, it runs a shell on the console.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define WORK	"/root"

#ifdef __aarch64__
#define CONSOLE	"/dev/ttyAMA0"
#define PORT	"/dev/hvc0"
#define PMU	"armv8_pmuv3"
#else
#define CONSOLE	"/dev/ttyS0"
#define PORT	"/dev/ttyS1"
#define PMU	"cpu"
#endif

enum frame {
	FRAME_MACHINE	= 'M',	/* "<CPUs> <1 if there is a PMU>" */
	FRAME_STDOUT	= 'O',
	FRAME_STDERR	= 'E',
	FRAME_FILE	= 'F',	/* a path under WORK */
	FRAME_DATA	= 'D',	/* more of that file */
	FRAME_STATUS	= 'S',	/* the exit status; always the last frame */
};

static int port;

/* The kernel panics when init exits, and the host reports that with this line. */
static int must(int ret, const char *what)
{
	if (ret < 0) {
		fprintf(stderr, "init: %s: %s\n", what, strerror(errno));
		exit(1);
	}
	return ret;
}

static void put(const void *data, size_t size)
{
	while (size) {
		int n = must(write(port, data, size), "write to the host");

		data = (const char *)data + n;
		size -= n;
	}
}

static void send_frame(enum frame type, const void *data, size_t size)
{
	unsigned char head[] = { type, size, size >> 8 };

	put(head, sizeof(head));
	put(data, size);
}

static void send_text(enum frame type, const char *text)
{
	send_frame(type, text, strlen(text));
}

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

static void mount_fs(const char *type, const char *path)
{
	mkdir(path, 0755);
	must(mount(type, path, type, 0, NULL), path);
}

static void set_up(void)
{
	struct termios raw;
	char text[32];

	mount_fs("proc", "/proc");
	mount_fs("sysfs", "/sys");
	mount_fs("devtmpfs", "/dev");
	mount_fs("devpts", "/dev/pts");
	mount_fs("tmpfs", "/dev/shm");
	mount_fs("tmpfs", "/tmp");
	mount_fs("debugfs", "/sys/kernel/debug");
	must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
	must(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
	must(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
	must(symlink("fd/2", "/dev/stderr"), "/dev/stderr");

	must(chdir(WORK), WORK);
	setenv("HOME", WORK, 1);
	setenv("PATH", "/bin:" WORK, 1);
	setenv("LD_LIBRARY_PATH", "/lib", 1);

	port = must(open(PORT, O_WRONLY | O_NOCTTY | O_CLOEXEC), PORT);
	must(tcgetattr(port, &raw), "tcgetattr");
	cfmakeraw(&raw);
	cfsetspeed(&raw, B115200);
	must(tcsetattr(port, TCSANOW, &raw), "tcsetattr");

	snprintf(text, sizeof(text), "%ld %d", sysconf(_SC_NPROCESSORS_ONLN),
		 !access("/sys/bus/event_source/devices/" PMU, F_OK));
	send_text(FRAME_MACHINE, text);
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

static void exec_shell(int out, int err)
{
	must(setsid(), "setsid");
	if (access("/command", F_OK)) {
		int tty = must(open(CONSOLE, O_RDWR | O_CLOEXEC), CONSOLE);

		for (int fd = 0; fd < 3; fd++)
			dup2(tty, fd);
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
	pid_t shell, pid;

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
		while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
			if (pid != shell)
				continue;
			result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
			kill(-1, SIGKILL);
		}
	}
	return result;
}

static int send_file(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	int fd;

	/* The files that came from the host date from 1970. */
	if (!S_ISREG(st->st_mode) || !st->st_mtime)
		return 0;

	fd = must(open(path, O_RDONLY), path);
	send_text(FRAME_FILE, path + strlen(WORK "/"));
	while (relay(fd, FRAME_DATA))
		;
	close(fd);
	return 0;
}

int main(void)
{
	char text[16];

	set_up();
	snprintf(text, sizeof(text), "%d", run());
	if (!access("/send-files", F_OK))
		must(nftw(WORK, send_file, 16, FTW_PHYS | FTW_MOUNT), WORK);
	send_text(FRAME_STATUS, text);
	tcdrain(port);
	return reboot(RB_AUTOBOOT);
}
