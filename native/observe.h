/* Watching a command, and a server's threads, as it runs. The options are:
 *
 *     counts=FILE              report the counts there; without `events`, only those that are free
 *     events=1                 have the kernel count
 *     threads=1,2 own=0|1      a server's threads; whether the command itself is watched
 *
 *     profile=FILE             add a profile to that file (platform/profile.h), with these options:
 *     gentle=1 all_calls=1 symbols=FILE
 *     pid=N|NAME               a server is this process, or those of this name, with descendants
 *     unit=NAME cgroup=/PATH   or the processes of a systemd unit or a control group
 */
#ifndef PATCHCOST_OBSERVE_H
#define PATCHCOST_OBSERVE_H

#include "platform/platform.h"

void observe_begin(void);
void observe_end(const os_outcome *outcome);
/* The mode `observe`: reports a gentle profile of a server over round_ns=N, with no command. */
void observe_server(void);
/* The mode `trace`: runs the command after "--", reports its counts, and exits as it did. */
void observe_by_tracing(void);

#endif
