#include "base/socket_owner.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* UDIAG_SHOW_UID and UNIX_DIAG_UID, which older headers lack. */
#define SHOW_OWNER 0x40
#define OWNER_ATTRIBUTE 7

bool sg_socket_owner(uint32_t inode, uid_t *owner)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } question = {
        {sizeof(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        {AF_UNIX, .udiag_ino = inode, .udiag_show = SHOW_OWNER, .udiag_cookie = {~0U, ~0U}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        /* Those that come unasked are of this size too. */
        struct {
            struct nlattr header;
            uint32_t value;
        } attributes[8];
    } answer;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

    if (fd < 0)
        return false;
    memset(&answer, 0, sizeof(answer));

    bool answered = send(fd, &question, sizeof(question), 0) > 0 &&
                    recv(fd, &answer, sizeof(answer), 0) > 0 &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;

    close(fd);
    for (size_t i = 0; answered && i < sizeof(answer.attributes) / sizeof(*answer.attributes);
         i++) {
        if (answer.attributes[i].header.nla_len > sizeof(*answer.attributes))
            break;
        if (answer.attributes[i].header.nla_type == OWNER_ATTRIBUTE) {
            *owner = answer.attributes[i].value;
            return true;
        }
    }
    return false;
}
