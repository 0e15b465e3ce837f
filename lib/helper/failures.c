/* libslurm's own words often blame the wrong part, so these name the right one, and a remedy. */
#include <errno.h>
#include <string.h>

#include "helper/operations.h"

enum sg_answer complain(struct call *call, enum sg_answer status, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    sg_explain_list(&call->cause, format, list);
    va_end(list);
    return status;
}

static enum sg_answer authentication_failed(struct call *call)
{
    const char *type = configuration()->authtype;

    if (type && strstr(type, "munge"))
        return complain(call, SG_ANSWER_FAILED,
                        "authentication with munge fails; check that munge runs "
                        "here and on the controller, with one key and one time");
    return complain(call, SG_ANSWER_FAILED,
                    "authentication fails; check that slurmd runs and has the controller's key");
}

static bool is_silence(int cause)
{
    return cause == SLURM_UNEXPECTED_MSG_ERROR || cause == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT ||
           cause == SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT ||
           cause == SLURMCTLD_COMMUNICATIONS_SEND_ERROR ||
           cause == SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR || cause == SLURM_ERROR || cause == 0 ||
           cause == ETIMEDOUT || cause == ECONNRESET;
}

enum sg_answer controller_failed(struct call *call, const char *what)
{
    int cause = errno;

    if (cause == SLURM_PROTOCOL_AUTHENTICATION_ERROR || cause == ESLURM_AUTH_CRED_INVALID)
        return authentication_failed(call);
    if (cause == SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR)
        return complain(call, SG_ANSWER_FAILED,
                        "cannot ask the controller: %s; check that slurmctld runs",
                        slurm_strerror(cause));
    if (is_silence(cause))
        return complain(call, SG_ANSWER_FAILED,
                        "the controller does not answer; check slurmctld with scontrol ping");
    return complain(call, cause == ESLURM_INVALID_NODE_NAME ? SG_ANSWER_INVALID : SG_ANSWER_DENIED,
                    "%s: %s", what, slurm_strerror(cause));
}

enum sg_answer slurmd_failed(struct call *call, const char *address)
{
    int cause = errno;

    if (cause == SLURM_PROTOCOL_AUTHENTICATION_ERROR || cause == ESLURM_AUTH_CRED_INVALID)
        return authentication_failed(call);
    return complain(call, SG_ANSWER_FAILED, "slurmd does not answer at %s%s%s", address,
                    is_silence(cause) ? "" : ": ", is_silence(cause) ? "" : slurm_strerror(cause));
}
