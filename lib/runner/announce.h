/* Telling people: the journal, the caller's listener, the history and the notify program. */
#pragma once

#include "config/settings.h"

enum sg_event {
    SG_EVENT_REQUESTED,
    SG_EVENT_INTERCEPTED,
    SG_EVENT_WAITING,
    SG_EVENT_BLOCKED, /* waiting, for something that needs a person */
    SG_EVENT_ENDED,   /* a request has ended without an action */
    SG_EVENT_HELD,
    SG_EVENT_RELEASED,
    SG_EVENT_FORCED,
    SG_EVENT_RESERVED,
    SG_EVENT_TRIAL, /* a soak has begun or passed */
    SG_EVENT_OVERDUE,
    SG_EVENT_ASKED, /* a job, to yield. From here to "failed", `history` shows them. */
    SG_EVENT_RESTARTED,
    SG_EVENT_RELOADED,
    SG_EVENT_TASK_DONE,
    SG_EVENT_UPGRADED,
    SG_EVENT_REBOOTED,
    SG_EVENT_FAILED,
    SG_EVENT_TROUBLE, /* slurmguard could not report, arm an interceptor or ask a job */
};

/* As the journal has it. */
const char *sg_event_name(enum sg_event event);

/* Writes the journal, and for an outcome the history. `unit` is the name of a request, or "". */
void sg_record(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text);
/* Likewise, and tells the listener. */
void sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text);

/* An event, with what an action can add to it. */
struct sg_notice {
    enum sg_event event;
    const char *unit, *text;
    const char *action;       /* the word of its kind, or NULL */
    struct sg_names packages; /* "NAME FROM TO" for each that it has changed */
    const char *old_kernel;   /* that ran before a reboot; otherwise NULL or "" */
};

void sg_announce_notice(struct slurmguard *guard, const struct sg_notice *notice);
void sg_notify(struct slurmguard *guard, const struct sg_settings *settings,
               const struct sg_notice *notice);
