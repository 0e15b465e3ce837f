#include "base/listeners.h"

#include <errno.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

/* UDIAG_SHOW_UID and UNIX_DIAG_UID, which older headers lack. */
#define SHOW_OWNER 0x40
#define OWNER_ATTRIBUTE 7

#define LARGEST_PART 32768
/* More than the kernel's overhead in a part's buffer, and one socket's entry, together. */
#define SPARE_ROOM 2048

/* With NLM_F_DUMP in `flags`, about all that listen; else about one inode. */
static bool ask(int fd, uint16_t flags, uint32_t inode)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } question = {
        {sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags, 0, 0},
        {AF_UNIX, .udiag_states = 1U << TCP_LISTEN, .udiag_ino = inode,
         .udiag_show = UDIAG_SHOW_NAME | SHOW_OWNER, .udiag_cookie = {~0U, ~0U}},
    };

    return send(fd, &question, sizeof(question), 0) > 0;
}

static void visit_entry(struct nlmsghdr *entry, sg_listener_visit *visit, void *data)
{
    struct unix_diag_msg *body = NLMSG_DATA(entry);
    char path[sizeof(struct sockaddr_un)] = "";
    long left = (long)NLMSG_PAYLOAD(entry, sizeof(*body));
    uint32_t owner = 0;

    for (struct rtattr *at = (struct rtattr *)(body + 1); RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        if (at->rta_type == UNIX_DIAG_NAME)
            SG_FORMAT(path, "%.*s", (int)RTA_PAYLOAD(at), (char *)RTA_DATA(at));
        else if (at->rta_type == OWNER_ATTRIBUTE)
            memcpy(&owner, RTA_DATA(at), sizeof(owner));
    }
    if (body->udiag_state == TCP_LISTEN && *path == '/')
        visit(path, owner != 0, data);
}

/* Reads one part of an answer. Returns its size, 0 if it was the last, or -errno. */
static ssize_t receive(int fd, sg_listener_visit *visit, void *data)
{
    struct nlmsghdr *part = malloc(LARGEST_PART);
    ssize_t left = part ? recv(fd, part, LARGEST_PART, 0) : -1, result = left < 0 ? -errno : left;

    for (struct nlmsghdr *entry = part; left > 0 && NLMSG_OK(entry, left);
         entry = NLMSG_NEXT(entry, left)) {
        if (entry->nlmsg_type == SOCK_DIAG_BY_FAMILY)
            visit_entry(entry, visit, data);
        else /* NLMSG_DONE or NLMSG_ERROR */
            result = *(int *)NLMSG_DATA(entry);
    }
    free(part);
    return result;
}

static int connect_to_kernel(void)
{
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
}

/*
 * The kernel fills one part without losing its place, but finds its place for the next by
 * counting. So the list is sure to be whole only if the first part had room to spare.
 */
static enum sg_listing list(int fd, sg_listener_visit *visit, void *data)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};

    /* Parts are as large as the largest read so far, so first read a refusal. */
    if (!ask(fd, 0, 0) || receive(fd, visit, data) >= 0 || !ask(fd, NLM_F_DUMP, 0))
        return SG_LISTING_FAILED;
    /* The first part is queued by now. It is a small one if memory was short. */
    getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof(memory)});

    ssize_t size = receive(fd, visit, data);
    ssize_t room = MIN((ssize_t)memory[SK_MEMINFO_RMEM_ALLOC], LARGEST_PART);
    bool is_whole = size + SPARE_ROOM < room;

    while (size > 0) {
        size = receive(fd, visit, data);
        is_whole = is_whole && size == 0;
    }
    return size < 0 ? SG_LISTING_FAILED : is_whole ? SG_LISTING_WHOLE : SG_LISTING_IN_PARTS;
}

enum sg_listing sg_listeners_visit(sg_listener_visit *visit, void *data)
{
    int fd = connect_to_kernel();

    if (fd < 0)
        return SG_LISTING_FAILED;

    enum sg_listing listing = list(fd, visit, data);

    close(fd);
    return listing;
}

bool sg_listener_look_up(uint32_t inode, sg_listener_visit *visit, void *data)
{
    int fd = connect_to_kernel();

    if (fd < 0)
        return false;

    ssize_t size = ask(fd, 0, inode) ? receive(fd, visit, data) : -errno;

    close(fd);
    errno = size < 0 ? (int)-size : 0;
    return size >= 0 || errno == ENOENT;
}
