/* stamp [PID]: prints systemd's monotonic clock in microseconds, once that process has ended. */
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samples.h"

int main(int argc, char **argv)
{
    if (argc > 1) {
        int fd = (int)syscall(SYS_pidfd_open, strtol(argv[1], NULL, 10), 0);

        if (fd < 0 || poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) < 0)
            return 1;
    }
    printf("%.0f\n", microseconds());
    return 0;
}
